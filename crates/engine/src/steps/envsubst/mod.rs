//! The `envsubst` step.

use outrigger_config::steps::EnvsubstOptions;

use super::{Context, Stream};

/// Why the step failed.
#[derive(Debug, thiserror::Error)]
#[error("the `envsubst` step is not built yet")]
pub struct Error;

pub(super) fn run(
    _context: &Context,
    _options: &EnvsubstOptions,
    _input: Stream,
) -> Result<Stream, Error> {
    Err(Error)
}
