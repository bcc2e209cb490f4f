//! The placeholder rules, through the crate's public interface.

mod filling;
mod jsonpath;
mod messages;
mod modifiers;

use std::sync::Arc;

use outrigger_placeholders::{
    Answers, Filled, Numbers, Secret, Stored, Templates, Unavailable, Use,
};
use serde_json::{Value, json};

/// Fills `documents` from a store that has `secret` at the path `app`, and nothing else.
/// Strings that hold `decrypted` count as secret values.
fn fill_from(secret: Secret, documents: &[Value]) -> Result<Filled, String> {
    let templates = Templates::new(documents.to_vec(), &|text| text.contains("decrypted"));
    let secret = Arc::new(secret);
    let answer = |Use { want, .. }| {
        let absent = Unavailable { reason: format!("no {}", want.path), hint: "add it.".into() };
        let answer = if want.path == "app" { Ok(Arc::clone(&secret)) } else { Err(absent) };
        (want, answer)
    };
    let answers: Answers = templates.wanted().into_iter().map(answer).collect();
    templates.fill(&answers).map_err(|error| error.to_string())
}

/// A secret as Vault gives it.
fn secret(values: Value) -> Secret {
    let entries = values.as_object().expect("a map").clone().into_iter();
    entries.map(|(key, value)| (key, Stored::from_json(value, Numbers::Exact))).collect()
}

fn fill(values: Value, documents: &[Value]) -> Result<Filled, String> {
    fill_from(secret(values), documents)
}

/// A resource with the `path` annotation.
fn annotated(kind: &str, data: Value) -> Value {
    json!({
        "kind": kind,
        "metadata": {"name": "x", "annotations": {"avp.kubernetes.io/path": "app"}},
        "data": data,
    })
}

fn with_annotation(mut document: Value, name: &str, value: impl Into<Value>) -> Value {
    document["metadata"]["annotations"][format!("avp.kubernetes.io/{name}")] = value.into();
    document
}

/// What `template` becomes in a `kind` when the key `v` holds `value`, and the warnings.
fn field(kind: &str, template: &str, value: Value) -> Result<(Value, String), String> {
    let filled = fill(json!({"v": value, "s": "text"}), &[annotated(kind, json!(template))])?;
    let warnings = filled.warnings.iter().map(ToString::to_string).collect();
    Ok((filled.documents[0]["data"].clone(), warnings))
}

/// The result of a field that raises no warning.
fn quietly(value: impl Into<Value>) -> Result<(Value, String), String> {
    Ok((value.into(), String::new()))
}

fn base64(text: impl AsRef<[u8]>) -> String {
    base64::Engine::encode(&base64::engine::general_purpose::STANDARD, text)
}

#[track_caller]
fn assert_says(message: &str, expected: &str) {
    assert!(message.contains(expected), "expected {expected:?} in:\n{message}");
}
