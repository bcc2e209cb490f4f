//! The `plugin.yaml` format of Argo CD, with outrigger's additions.
//!
//! [`load`] reads a sidecar's configuration, and [`read_plugin`] one document. An option is added
//! as a field with serde's derive: reading, warnings and the [`schema`] follow from it.

mod diagnostic;
mod load;
mod plugin;
mod projects;
mod read;
mod schema;
pub mod shell;
pub mod steps;

pub use diagnostic::{Diagnostic, DiagnosticKind, Severity};
pub use load::{LoadError, Loaded, load};
pub use plugin::{Action, CommandLine, Discovery, Guards, Parameter, Plugin};
pub use projects::Project;
pub use read::read_plugin;
pub use schema::schema;
pub use steps::Step;
