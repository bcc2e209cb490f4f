//! `outrigger completions`.

use std::process::ExitCode;

use crate::failure::Failure;

/// Print a completion script for a shell
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("`completions` is not built yet"))
}
