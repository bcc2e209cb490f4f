//! The gRPC sidecar that the Argo CD repo-server talks to.
//!
//! A connection comes through one of the `doors`, has its `protocol` made acceptable, and reaches
//! the `service`, which hands each call to the engine on a thread of its own. `observe` reports it.

mod activity;
mod catalog;
mod doors;
mod housekeeping;
mod observe;
mod probe;
mod protocol;
mod service;
mod sidecar;

pub use observe::Otlp;
pub use probe::{ProbeError, probe};
#[doc(hidden)]
pub use protocol::Rewriter;
pub use sidecar::{Options, StartError, serve};
