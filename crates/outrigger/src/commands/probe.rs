//! `outrigger probe`.

use std::process::ExitCode;

use super::serve::Location;
use crate::failure::Failure;

/// Check this sidecar's sockets, for a Kubernetes probe
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  outrigger probe --config-dir-path /home/argocd/cmp-server/config"
)]
pub struct Args {
    #[command(flatten)]
    location: Location,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    outrigger_server::probe(&args.location.config_dir_path, &Location::socket_dir())?;
    Ok(ExitCode::SUCCESS)
}
