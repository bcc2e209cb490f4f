//! `outrigger serve`.

use std::process::ExitCode;

use crate::failure::Failure;

/// Run the sidecar
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("`serve` is not built yet"))
}
