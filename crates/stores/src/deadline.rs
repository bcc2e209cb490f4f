//! How long a caller will wait.

use std::time::Instant;

/// When a call must end, and how to tell that nobody wants its answer any more.
#[derive(Clone, Copy)]
pub struct Deadline<'a> {
    pub(crate) at: Option<Instant>,
    pub(crate) cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl<'a> Deadline<'a> {
    /// Ends at `at`, or soon after `cancelled` first returns true.
    pub fn new(at: Option<Instant>, cancelled: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { at, cancelled }
    }

    /// Leaves only each service's own timeout.
    pub fn none() -> Self {
        Self::new(None, &|| false)
    }
}
