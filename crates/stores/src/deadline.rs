//! How long a caller will wait.

use std::time::{Duration, Instant};

use crate::error::{Fault, Result};

const CANCELLATION_POLL: Duration = Duration::from_millis(50);

/// When a call must end, and how to tell that nobody wants its answer any more.
#[derive(Clone, Copy)]
pub struct Deadline<'a> {
    at: Option<Instant>,
    cancelled: &'a (dyn Fn() -> bool + Sync),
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

    /// Drives `work`, which talks to `service`, until it ends or the caller stops waiting.
    pub(crate) async fn limit<T>(self, service: &str, work: impl Future<Output = T>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            if (self.cancelled)() {
                return Err(Fault::Cancelled.error(
                    format!("the call was cancelled while waiting for {service}"),
                    "if Argo CD gave up first, raise its timeouts",
                ));
            }
            let left =
                self.at.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            if left.is_zero() {
                return Err(Fault::Slow.error(
                    format!("{service} is slow: it did not answer before the deadline"),
                    "check its health and the network policies on the way, or raise Argo CD's timeouts",
                ));
            }
            if let Ok(done) = tokio::time::timeout(left.min(CANCELLATION_POLL), &mut work).await {
                return Ok(done);
            }
        }
    }
}
