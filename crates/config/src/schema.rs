//! The JSON schema of `plugin.yaml`, generated from the types that read it.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use crate::read::document::Document;

/// The JSON schema of one `ConfigManagementPlugin` document.
///
/// It is for editors, so it is stricter than the reader: unknown keys and other cases fail it.
pub fn schema() -> Value {
    // Draft 7 is the latest that every YAML language server knows.
    SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RecursiveTransform(close))
        .into_generator()
        .into_root_schema_for::<Document>()
        .to_value()
}

fn close(schema: &mut Schema) {
    if schema.get("properties").is_some() && schema.get("additionalProperties").is_none() {
        schema.insert("additionalProperties".into(), false.into());
    }
}

/// Lets `- helm` and `- helm:` stand for `- helm: {}`.
pub(crate) fn allow_bare_names(step: &mut Schema) {
    let Some(Value::Array(variants)) = step.get_mut("oneOf") else { return };
    let mut bare = Vec::new();
    for variant in variants.iter_mut() {
        let name = variant["required"][0].as_str().unwrap_or_default().to_owned();
        if name != "exec" {
            variant["properties"][&name]["type"] = json!(["object", "null"]);
            bare.push(json!({"const": name, "description": variant["description"]}));
        }
    }
    variants.extend(bare);
}

/// The path of every key, such as `spec.pipeline[].helm.skipCrds`.
pub(crate) fn key_paths() -> Vec<String> {
    let mut paths = Vec::new();
    collect_paths(&schema(), "", &mut paths);
    paths
}

fn collect_paths(schema: &Value, path: &str, paths: &mut Vec<String>) {
    for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
        let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
        collect_paths(inner, &path, paths);
        paths.push(path);
    }
    for (keyword, step) in [("items", "[]"), ("additionalProperties", ".NAME")] {
        if let Some(inner) = schema.get(keyword) {
            collect_paths(inner, &format!("{path}{step}"), paths);
        }
    }
    for keyword in ["oneOf", "anyOf", "allOf"] {
        for inner in schema[keyword].as_array().into_iter().flatten() {
            collect_paths(inner, path, paths);
        }
    }
}
