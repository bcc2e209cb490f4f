//! `outrigger doctor`.

use std::process::ExitCode;

use crate::failure::Failure;

/// Find faults in the files that make up an installation
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("`doctor` is not built yet"))
}
