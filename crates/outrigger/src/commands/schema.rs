//! `outrigger schema`.

use std::process::ExitCode;

use crate::failure::Failure;

/// Print the JSON schema of plugin.yaml
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("`schema` is not built yet"))
}
