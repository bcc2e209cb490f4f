//! KSOPS as a program that kustomize runs, in the folder of the kustomization.

use std::path::PathBuf;
use std::sync::Arc;

use outrigger_stores::Stores;
use outrigger_yaml::{Limits, kube};
use serde_json::{Value, json};

use super::{Generator, KsopsError};
use crate::request::Deadline;
use crate::secrets::SecretValues;
use crate::secrets::decrypt::{self, Grant, Keys};
use crate::settings::Environment;
use crate::steps::gojson;

/// Why the drop-in gives nothing.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum DropInError {
    #[error("cannot parse the KSOPS manifest: {0}")]
    Manifest(#[from] outrigger_yaml::Error),
    #[error(
        "cannot read {path}: {source}.\nhint: paths start at the folder of the kustomization, not at the manifest."
    )]
    Read { path: String, source: std::io::Error },
    #[error(transparent)]
    Decrypt(#[from] decrypt::Error),
    #[error(transparent)]
    Generate(#[from] KsopsError),
}

/// Answers a `ResourceList` with another, and a bare manifest with plain documents.
/// `keys` are tried besides those in the places where sops looks.
pub fn respond(input: &[u8], keys: Vec<PathBuf>) -> Result<String, DropInError> {
    let limits = Limits::default();
    let manifests = gojson::resources(input, &limits)?;
    let is_function = kube::value(input, &limits)?["kind"] == "ResourceList";
    if manifests.is_empty() && !is_function {
        return Err(KsopsError::Empty.into());
    }

    let keys = Keys::new(keys, Environment::of_process(), Arc::new(Stores::new()));
    let (deadline, secrets) = (Deadline::after(None), SecretValues::default());
    let decryptor = keys.decryptor(Grant::Sidecar, &deadline, &secrets);
    let decrypt = |path: &String| -> Result<_, DropInError> {
        let bytes = std::fs::read(path)
            .map_err(|source| DropInError::Read { path: path.clone(), source })?;
        Ok(super::decrypt(&decryptor, path, &bytes)?)
    };
    let mut resources: Vec<Value> = Vec::new();
    for manifest in &manifests {
        let generator = Generator::parse(manifest)?;
        resources.extend(
            generator
                .generate(generator.inputs().map(decrypt).collect::<Result<_, _>>()?, &secrets)?,
        );
    }
    if is_function {
        resources = vec![
            json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": resources}),
        ];
    }
    Ok(resources.iter().map(kube::to_yaml).collect::<Vec<_>>().join("---\n"))
}
