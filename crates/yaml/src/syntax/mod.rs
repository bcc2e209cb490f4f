//! A tree of what was written and where, before any scalar is given a type.
//!
//! ```
//! use outrigger_yaml::{Limits, syntax};
//!
//! let documents = syntax::parse("spec:\n  replicas: 3\n", &Limits::default())?;
//! let replicas = documents[0].at(&["spec", "replicas"]).unwrap();
//! assert_eq!((replicas.as_str(), replicas.span.start.line), (Some("3"), 2));
//! # Ok::<(), outrigger_yaml::Error>(())
//! ```

mod compose;
pub(crate) mod events;
mod node;
mod patches;
mod span;
#[cfg(test)]
mod tests;

pub use compose::{Document, documents, parse};
pub use node::{Kind, Node, Style};
pub use span::{Position, Span};
