//! Pieces of `plugin.yaml`.

use serde_json::json;

/// A `ConfigManagementPlugin` with this `spec`, which is one line of YAML or an unindented block.
pub fn plugin_yaml(name: &str, spec: &str) -> String {
    let spec: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ConfigManagementPlugin\n\
         metadata:\n  name: {name}\nspec:\n{spec}"
    )
}

/// The one-line value of `generate`, `init` or the like that runs `script` in `sh`.
pub fn shell(script: &str) -> String {
    json!({"command": ["sh", "-c"], "args": [script]}).to_string()
}

/// The `spec` of a command plugin that runs `script`; further lines may be appended.
pub fn generating(script: &str) -> String {
    format!("generate: {}\n", shell(script))
}
