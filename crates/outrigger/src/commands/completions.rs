//! `outrigger completions`.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use crate::failure::{Failure, print};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(outrigger completions bash)")]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    // Into a buffer, because clap_complete panics when a write fails.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "outrigger", &mut script);
    print(script)
}
