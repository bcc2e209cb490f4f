//! The `plugin.yaml` format of Argo CD, with outrigger's additions.

mod plugin;
mod projects;
pub mod shell;
pub mod steps;

pub use plugin::{Action, CommandLine, Discovery, Guards, Parameter, Plugin};
pub use projects::Project;
pub use steps::Step;
