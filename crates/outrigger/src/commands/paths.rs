//! `outrigger paths`.

use std::process::ExitCode;

use crate::failure::Failure;

/// Print an application's value for the manifest-generate-paths annotation
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("`paths` is not built yet"))
}
