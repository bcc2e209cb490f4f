//! `outrigger schema`.

use std::process::ExitCode;

use crate::failure::{self, Failure};

/// Print the JSON schema of plugin.yaml
///
/// Give it to an editor or a linter to have keys completed and checked.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  outrigger schema > plugin.schema.json")]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    failure::print(format!("{:#}\n", outrigger_config::schema()))
}
