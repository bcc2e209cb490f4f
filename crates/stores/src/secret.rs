//! A stored secret, with the types that argocd-vault-plugin would see.

use std::collections::BTreeMap;
use std::fmt;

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
