//! Finds faults in an installation of Argo CD plugins.
//!
//! Readers turn each form of installation into one model, rules look at that model alone, and
//! [`output`] prints what they find.
//!
//! ```
//! let plugin = "
//! kind: ConfigManagementPlugin
//! metadata: {name: tanka}
//! spec:
//!   generate: {command: [tk, show, .]}
//!   discover:
//!     find: {command: [test, -f, main.jsonnet]}
//! ";
//! let findings = outrigger_doctor::examine([("plugin.yaml".into(), plugin.into())]);
//! assert_eq!((findings[0].rule.id, findings[0].place.line), ("discover-no-output", 7));
//! ```

mod explain;
mod finding;
mod migrate;
mod model;
pub mod output;
mod readers;
mod rules;
mod silence;
mod source;
mod tree;
mod walk;

pub use explain::{UnknownQuestion, explain};
pub use finding::{Finding, Place};
pub use migrate::{MigrateError, MigratedPlugin, migrate};
pub use rules::{Rule, Severity, rules};
pub use walk::{ReadError, read_files};

use model::Model;
use source::Files;

/// Examines named files, worst findings first. It touches nothing outside them.
pub fn examine(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<Finding> {
    findings(&model(files, &|_| None))
}

/// What was found in files on disk.
#[derive(Debug)]
pub struct Report {
    /// The worst come first.
    pub findings: Vec<Finding>,
    /// How many plugin definitions were seen.
    pub plugins: usize,
    /// How many plugin sidecars were seen.
    pub sidecars: usize,
    /// How many sources of applications were seen.
    pub applications: usize,
}

/// Like [`examine`], but reads from disk any other file that they refer to.
pub fn examine_on_disk(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Report {
    let model = model(files, &walk::read_referred);
    Report {
        findings: findings(&model),
        plugins: model.plugins.len(),
        sidecars: model.sidecars().count(),
        applications: model.applications.len(),
    }
}

fn model(
    files: impl IntoIterator<Item = (String, Vec<u8>)>,
    fetch: &dyn Fn(&str) -> Option<Vec<u8>>,
) -> Model {
    Model::new(readers::read(&Files::new(files, fetch)))
}

fn findings(model: &Model) -> Vec<Finding> {
    finding::findings(rules::check(model))
}
