//! Which secret is wanted, from which store.

use crate::error::{Fault, Result};

/// A value of `AVP_TYPE`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Backend {
    /// HashiCorp Vault's KV engine.
    Vault,
    /// AWS Secrets Manager.
    AwsSecretsManager,
    /// GCP Secret Manager.
    GcpSecretManager,
    /// Azure Key Vault.
    AzureKeyVault,
    /// Kubernetes Secrets, in the namespaces that `OUTRIGGER_SECRET_NAMESPACES` lists.
    KubernetesSecret,
    /// SOPS files in the repository, which the caller reads itself.
    Sops,
}

const BACKENDS: [(&str, Backend); 6] = [
    ("vault", Backend::Vault),
    ("awssecretsmanager", Backend::AwsSecretsManager),
    ("gcpsecretmanager", Backend::GcpSecretManager),
    ("azurekeyvault", Backend::AzureKeyVault),
    ("kubernetessecret", Backend::KubernetesSecret),
    ("sops", Backend::Sops),
];

const LEFT_TO_THE_ORIGINAL: [&str; 5] = [
    "ibmsecretsmanager",
    "1passwordconnect",
    "delineasecretserver",
    "keepersecretsmanager",
    "yandexcloudlockbox",
];

impl Backend {
    /// Reads a value of `AVP_TYPE`; an empty one means that it is unset.
    pub fn from_name(name: &str) -> Result<Self> {
        let name = name.trim();
        if let Some((_, backend)) = BACKENDS.iter().find(|(known, _)| *known == name) {
            return Ok(*backend);
        }
        if LEFT_TO_THE_ORIGINAL.contains(&name) {
            return Err(Fault::Misconfigured.error(
                format!("the backend {name} (AVP_TYPE) is not built in"),
                "keep running the original argocd-vault-plugin as a command: in a plugin's \
                 `generate`, or in an `exec` step",
            ));
        }
        let cause = match name {
            "" => "AVP_TYPE is not set".to_owned(),
            _ => format!("AVP_TYPE {name:?} is not a backend"),
        };
        let names = BACKENDS.map(|(name, _)| name).join(", ");
        Err(Fault::Misconfigured
            .error(cause, format!("set AVP_TYPE on the sidecar container to one of: {names}")))
    }
}

/// The version of Vault's KV engine that a path belongs to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum KvVersion {
    /// Unversioned.
    V1,
    /// Versioned; its paths hold a `data/` segment.
    #[default]
    V2,
}

impl KvVersion {
    /// Reads `AVP_KV_VERSION` or the `kv-version` annotation.
    pub fn from_name(name: &str) -> Result<Self> {
        match name {
            "1" => Ok(Self::V1),
            "2" => Ok(Self::V2),
            _ => Err(Fault::Misconfigured.error(
                format!("the KV version {name:?} is not supported"),
                "set AVP_KV_VERSION, or the annotation avp.kubernetes.io/kv-version, to \"1\" or \"2\"",
            )),
        }
    }
}

/// One secret to read. Requests that differ only in what their backend ignores are read once.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SecretRequest {
    /// The path, as written in the annotation or placeholder.
    pub path: String,
    /// The key of an inline placeholder. Only Azure uses it: without it, the whole vault is read.
    pub key: Option<String>,
    /// The secret's version; the latest when absent or empty.
    pub version: Option<String>,
    /// Only Vault uses it.
    pub kv_version: KvVersion,
}

impl SecretRequest {
    pub(crate) fn version(&self) -> Option<&str> {
        self.version.as_deref().filter(|version| !version.is_empty())
    }
}

/// Names a secret in an error.
pub(crate) fn describe(path: &str, version: Option<&str>) -> String {
    match version {
        Some(version) => format!("version {version:?} of {path:?}"),
        None => format!("{path:?}"),
    }
}
