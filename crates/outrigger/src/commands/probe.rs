//! `outrigger probe`.

use std::process::ExitCode;

use crate::failure::Failure;

/// Check this sidecar's sockets, for a Kubernetes probe
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("`probe` is not built yet"))
}
