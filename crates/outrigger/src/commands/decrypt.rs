//! `outrigger decrypt`.

use std::process::ExitCode;

use crate::failure::Failure;

/// Print a SOPS file in clear, as `sops decrypt` does
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("`decrypt` is not built yet"))
}
