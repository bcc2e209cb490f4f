//! Options of the `helm` step.

use schemars::JsonSchema;
use serde::Deserialize;

/// Options of the `helm` step.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HelmOptions {
    /// Leaves out the files of `crds/`.
    pub skip_crds: bool,
}
