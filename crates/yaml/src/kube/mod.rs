//! YAML as Kubernetes tools and Argo CD read and write it: go-yaml v2, by way of JSON.
//!
//! ```
//! use outrigger_yaml::{Limits, kube};
//!
//! let split = kube::split(b"mode: 0644\n---\non: yes\n", &Limits::default())?;
//! assert_eq!(split.manifests[0].json, r#"{"mode":420}"#);
//! assert_eq!(split.manifests[1].json, r#"{"true":true}"#);
//! # Ok::<(), outrigger_yaml::Error>(())
//! ```

mod convert;
mod emit;
mod json;
mod pieces;
mod scalar;
mod split;
#[cfg(test)]
mod tests;

pub use emit::to_yaml;
pub use json::to_json;
pub use scalar::Scalar;
pub use split::{Dropped, Manifest, Split, split, split_while, value, values};
