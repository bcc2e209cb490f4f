//! A stored secret, with the types that argocd-vault-plugin would see.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::value::RawValue;

/// Far beyond any real secret, and well within a thread's stack.
const MAX_DEPTH: usize = 100;

/// The entries at one path, by key.
pub type Secret = BTreeMap<String, Value>;

/// One entry of a [`Secret`]. `Debug` shows nothing of it.
#[derive(Clone, PartialEq)]
pub enum Value {
    /// JSON's `null`.
    Null,
    /// A boolean.
    Bool(bool),
    /// A number as Vault wrote it (Go's `json.Number`).
    Number(String),
    /// A number from AWS (Go's `float64`).
    Float(f64),
    /// A Go string. From GCP or Kubernetes it need not be UTF-8.
    Text(Vec<u8>),
    /// AWS's `SecretBinary` (Go's `[]byte`), which is not a string to the modifiers.
    Bytes(Vec<u8>),
    /// A list.
    List(Vec<Value>),
    /// A map.
    Map(BTreeMap<String, Value>),
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("<secret>")
    }
}

/// How the original's client for a store decodes JSON numbers.
#[derive(Clone, Copy)]
pub(crate) enum Numbers {
    AsWritten,
    Floats,
}

/// Reads a JSON object. The parser's errors are dropped, because they quote the input.
pub(crate) fn from_json(json: &str, numbers: Numbers) -> Option<Secret> {
    match value(serde_json::from_str(json).ok()?, numbers, 0)? {
        Value::Map(entries) => Some(entries),
        _ => None,
    }
}

fn value(json: &RawValue, numbers: Numbers, depth: usize) -> Option<Value> {
    let json = json.get();
    let inner = |json| value(json, numbers, depth + 1);
    Some(match (json.chars().next()?, numbers) {
        _ if depth > MAX_DEPTH => return None,
        ('{', _) => {
            let entries: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
            let entries = entries.into_iter().map(|(key, json)| Some((key, inner(json)?)));
            Value::Map(entries.collect::<Option<_>>()?)
        }
        ('[', _) => {
            let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
            Value::List(items.into_iter().map(inner).collect::<Option<_>>()?)
        }
        ('"', _) => Value::Text(serde_json::from_str::<String>(json).ok()?.into()),
        ('n', _) => Value::Null,
        ('t' | 'f', _) => Value::Bool(json == "true"),
        (_, Numbers::AsWritten) => Value::Number(json.to_owned()),
        (_, Numbers::Floats) => Value::Float(serde_json::from_str(json).ok()?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_spelling_or_become_floats() {
        let json = r#" {"n": 12345678901234567890.10} "#;
        let number = |numbers| from_json(json, numbers).unwrap().remove("n").unwrap();
        assert_eq!(number(Numbers::AsWritten), Value::Number("12345678901234567890.10".into()));
        assert_eq!(number(Numbers::Floats), Value::Float(1.2345678901234567e19));
    }

    #[test]
    fn only_an_object_of_bounded_depth_is_a_secret() {
        let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(5000), "]".repeat(5000));
        for json in ["", "text", "[]", "null", "{", r#"{"a":1e999}"#, &deep] {
            assert!(from_json(json, Numbers::Floats).is_none());
        }
    }
}
