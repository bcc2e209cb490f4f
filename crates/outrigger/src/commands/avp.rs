//! `outrigger avp`.

use std::process::ExitCode;

use crate::failure::Failure;

/// Stand in for argocd-vault-plugin
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("`avp` is not built yet"))
}
