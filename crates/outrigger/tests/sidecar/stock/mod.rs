//! The same calls to the real `argocd-cmp-server` and to outrigger.

mod commands;
mod parameters;
mod patterns;

use outrigger_testkit::argocd::Sidecar;

use crate::support::{PLUGIN, outrigger};

/// The stock sidecar and outrigger, in that order, each serving `spec`.
fn both(spec: &str) -> [Sidecar; 2] {
    [Sidecar::stock(), outrigger()]
        .map(|launch| launch.plugin(PLUGIN, spec).env("FROM_SIDECAR", "sidecar").start())
}
