//! `outrigger ksops`.

use std::process::ExitCode;

use crate::failure::Failure;

/// Stand in for KSOPS under kustomize
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("`ksops` is not built yet"))
}
