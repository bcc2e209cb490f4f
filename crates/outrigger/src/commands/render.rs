//! `outrigger render`.

use std::process::ExitCode;

use crate::failure::Failure;

/// Print what the sidecar would return for an application
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("`render` is not built yet"))
}
