//! The `vault` step.

use outrigger_config::steps::VaultOptions;

use super::{Context, Stream};

/// Why the step failed.
#[derive(Debug, thiserror::Error)]
#[error("the `vault` step is not built yet")]
pub struct Error;

pub(super) fn run(
    _context: &Context,
    _options: &VaultOptions,
    _input: Stream,
) -> Result<Stream, Error> {
    Err(Error)
}
