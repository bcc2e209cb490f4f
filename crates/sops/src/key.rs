//! The master keys that a file names, and the services that can use them.

use std::collections::BTreeMap;
use std::fmt;

use zeroize::Zeroizing;

/// One entry of a file's key lists. Every field comes from the file, so none is trusted.
///
/// `enc` is the data key, or one Shamir share of it, encrypted to this key and spelled as in the file.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the fields are those of the file")]
pub enum MasterKey {
    /// An age, SSH or plugin recipient. `enc` is an armored age file.
    Age { recipient: String, enc: String },
    /// An OpenPGP key. `enc` is an armored message.
    Pgp { fingerprint: String, enc: String },
    /// An AWS KMS key. `enc` is base64.
    AwsKms {
        arn: String,
        role: Option<String>,
        context: BTreeMap<String, String>,
        profile: Option<String>,
        enc: String,
    },
    /// A Google Cloud KMS key. `enc` is base64.
    GcpKms { resource_id: String, enc: String },
    /// An Azure Key Vault key. `enc` is unpadded base64url.
    AzureKeyVault { vault_url: String, name: String, version: String, enc: String },
    /// A key of Vault's transit engine. `enc` is Vault's own `vault:v1:...` text.
    VaultTransit { address: String, engine_path: String, key_name: String, enc: String },
    /// A Huawei Cloud KMS key.
    Huawei { key_id: String, enc: String },
}

impl MasterKey {
    /// The key's name, as it is given to sops in `.sops.yaml` or on the command line.
    pub fn id(&self) -> String {
        match self {
            Self::Age { recipient: id, .. }
            | Self::Pgp { fingerprint: id, .. }
            | Self::AwsKms { arn: id, .. }
            | Self::GcpKms { resource_id: id, .. }
            | Self::Huawei { key_id: id, .. } => id.clone(),
            Self::AzureKeyVault { vault_url, name, version, .. } => {
                format!("{vault_url}/keys/{name}/{version}")
            }
            Self::VaultTransit { address, engine_path, key_name, .. } => {
                format!("{address}/v1/{engine_path}/keys/{key_name}")
            }
        }
    }

    /// Whether the key lives in a service on the network.
    pub fn is_remote(&self) -> bool {
        !matches!(self, Self::Age { .. } | Self::Pgp { .. })
    }
}

impl fmt::Display for MasterKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self {
            Self::Age { .. } => "age",
            Self::Pgp { .. } => "PGP",
            Self::AwsKms { .. } => "AWS KMS",
            Self::GcpKms { .. } => "GCP KMS",
            Self::AzureKeyVault { .. } => "Azure Key Vault",
            Self::VaultTransit { .. } => "Vault transit",
            Self::Huawei { .. } => "Huawei Cloud KMS",
        };
        // A post-quantum recipient has some 2,000 characters.
        let longest = if self.is_remote() { 250 } else { 100 };
        let id = self.id();
        let cut = if id.chars().count() > longest { "..." } else { "" };
        write!(f, "{kind} {}{cut}", id.chars().take(longest).collect::<String>().escape_debug())
    }
}

/// What a [`KeyService`] made of a [`MasterKey`].
pub enum Unwrapped {
    /// The service does not hold this key.
    NotMine,
    /// The data key, or one share of it.
    Key(Zeroizing<Vec<u8>>),
    /// The key is this service's to open, and it could not. Users read the reason, so it holds no secret.
    Failed(String),
}

impl fmt::Debug for Unwrapped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotMine => f.write_str("NotMine"),
            Self::Key(_) => f.write_str("Key(..)"),
            Self::Failed(reason) => f.debug_tuple("Failed").field(reason).finish(),
        }
    }
}

/// Something that holds master keys: a key file, a program, a cloud.
pub trait KeyService {
    /// Decrypts the `enc` of `key`, blocking until it is done.
    fn unwrap_key(&self, key: &MasterKey) -> Unwrapped;

    /// Whether the key's name alone shows that it is at hand. Such keys are tried first.
    fn recognizes(&self, _key: &MasterKey) -> bool {
        false
    }
}
