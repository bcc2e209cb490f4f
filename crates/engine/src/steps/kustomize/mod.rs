//! The `kustomize` step.

use outrigger_config::steps::KustomizeOptions;

use super::{Context, Stream};

/// Why the step failed.
#[derive(Debug, thiserror::Error)]
#[error("the `kustomize` step is not built yet")]
pub struct Error;

pub(super) fn run(
    _context: &Context,
    _options: &KustomizeOptions,
    _input: Option<Stream>,
) -> Result<Stream, Error> {
    Err(Error)
}
