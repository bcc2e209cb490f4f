//! `outrigger copy`.

use std::process::ExitCode;

use crate::failure::Failure;

/// Copy the binary and its other names into a folder
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("`copy` is not built yet"))
}
