//! Options of the `vault` step.

use schemars::JsonSchema;
use serde::Deserialize;

/// Options of the `vault` step.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct VaultOptions {
    /// Settings that an Application may set in `plugin.env`, besides `AVP_KV_VERSION`.
    pub application_settings: Vec<String>,
}
