//! Options of the `kustomize` step.

use schemars::JsonSchema;
use serde::Deserialize;

/// Options of the `kustomize` step.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct KustomizeOptions {
    /// Whether `helmCharts` in a kustomization are inflated.
    pub enable_helm: bool,
}
