//! What KSOPS generates, for the `kustomize` step and for the drop-in.

pub(super) mod components;
mod dotenv;
mod drop_in;
mod manifest;

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use outrigger_sops::{Format, Printing};
use outrigger_yaml::Limits;
use serde_json::{Value, json};
use zeroize::Zeroizing;

pub use drop_in::{DropInError, respond};
pub(super) use manifest::Generator;
use manifest::SecretFrom;

use crate::secrets::SecretValues;
use crate::secrets::decrypt::{self, Decryptor};
use crate::steps::gojson;

/// Why a generator gives nothing. No variant holds decrypted text.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum KsopsError {
    #[error(
        "the KSOPS manifest has neither `files` nor `secretFrom`.\n\
         hint: list the encrypted manifests under `files`."
    )]
    Empty,
    #[error("`{field}` of the KSOPS manifest is not {expected}.\nhint: check its indentation.")]
    Type { field: &'static str, expected: &'static str },
    #[error("the entry {0:?} has more than one `=`.\nhint: write `path` or `key=path`.")]
    Entry(String),
    #[error("{0} is not text.\nhint: list it under `binaryFiles`.")]
    NotText(String),
    #[error("once decrypted, {file} is not YAML: {source}")]
    NotYaml { file: String, source: outrigger_yaml::Error },
    #[error(
        "{file} is not a file of variables: {reason}.\n\
         hint: mend it with `sops edit`, or list it under `files` to keep it whole."
    )]
    Variables { file: String, reason: String },
    #[error(
        "a generated resource has a `needs-hash` annotation that is no boolean.\n\
         hint: write \"true\" or \"false\"."
    )]
    NeedsHash,
    #[error(
        "only a Secret or a ConfigMap can be generated with the behavior `merge` or `replace`.\n\
         hint: list the encrypted file under `patches`, where it is decrypted too."
    )]
    Behavior,
}

type Plaintext = Zeroizing<Vec<u8>>;

/// A file that a generator names, laid out as KSOPS's own copy of sops prints it.
pub(super) fn decrypt(
    decryptor: &Decryptor,
    name: &str,
    bytes: &[u8],
) -> Result<Plaintext, decrypt::Error> {
    decryptor.decrypt(name, bytes, Format::of_path(name), Printing::Ksops)
}

impl Generator {
    /// The resources, in KSOPS's order, given the plaintext of each of its [`inputs`](Self::inputs).
    /// `secrets` learns the values that were cut out of a larger one.
    pub fn generate(
        &self,
        plaintexts: Vec<Plaintext>,
        secrets: &SecretValues,
    ) -> Result<Vec<Value>, KsopsError> {
        let plaintexts: Plaintexts = self.inputs().zip(plaintexts).collect();
        let mut resources = Vec::new();
        for file in &self.files {
            let documents = gojson::resources(bytes(&plaintexts, file), &Limits::default());
            let documents =
                documents.map_err(|source| KsopsError::NotYaml { file: file.clone(), source })?;
            if Format::of_path(file) == Format::Binary {
                documents.iter().for_each(|document| secrets.add_parts(document));
            }
            resources.extend(documents);
        }
        for source in &self.secret_from {
            resources.push(secret(source, &plaintexts, secrets)?);
        }
        Ok(resources)
    }
}

type Plaintexts<'a> = HashMap<&'a String, Plaintext>;

fn bytes<'a>(plaintexts: &'a Plaintexts, file: &String) -> &'a [u8] {
    plaintexts.get(file).map_or(&[], |plaintext| plaintext)
}

fn secret(
    source: &SecretFrom,
    plaintexts: &Plaintexts,
    secrets: &SecretValues,
) -> Result<Value, KsopsError> {
    let text = |file: &String| {
        str::from_utf8(bytes(plaintexts, file)).map_err(|_| KsopsError::NotText(file.clone()))
    };
    let (mut string_data, mut data) = (BTreeMap::new(), BTreeMap::new());
    for (key, file) in &source.files {
        string_data.insert(key.clone(), text(file)?.to_owned());
    }
    for (key, file) in &source.binary_files {
        data.insert(key.clone(), BASE64_STANDARD.encode(bytes(plaintexts, file)));
    }
    for file in &source.envs {
        let refused = |error: dotenv::DotenvError| KsopsError::Variables {
            file: file.clone(),
            reason: error.to_string(),
        };
        let variables = dotenv::parse(text(file)?).map_err(refused)?;
        variables.values().for_each(|value| secrets.add(value));
        string_data.extend(variables);
    }

    let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": source.metadata});
    if !source.kind.is_empty() {
        secret["type"] = source.kind.as_str().into();
    }
    for (field, values) in [("stringData", string_data), ("data", data)] {
        if !values.is_empty() {
            secret[field] = json!(values);
        }
    }
    Ok(secret)
}

/// Go's `strconv.ParseBool`.
pub(super) fn go_boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}
