//! `outrigger install`.

use std::process::ExitCode;

use crate::failure::Failure;

/// Print the wiring that adds the sidecar to Argo CD
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("`install` is not built yet"))
}
