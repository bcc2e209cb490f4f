//! `outrigger migrate`.

use std::process::ExitCode;

use crate::failure::Failure;

/// Turn `configManagementPlugins` of argocd-cm into plugin files
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("`migrate` is not built yet"))
}
