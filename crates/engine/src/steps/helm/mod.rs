//! The `helm` step.

use outrigger_config::steps::HelmOptions;

use super::{Context, Stream};

/// Why the step failed.
#[derive(Debug, thiserror::Error)]
#[error("the `helm` step is not built yet")]
pub struct Error;

pub(super) fn run(_context: &Context, _options: &HelmOptions) -> Result<Stream, Error> {
    Err(Error)
}

pub(super) fn parameters(_context: &Context) -> Vec<outrigger_config::Parameter> {
    Vec::new()
}
