//! Exported OpenPGP secret keys. As in sops, a key that has expired still decrypts.

use outrigger_sops::Unwrapped;
use pgp::composed::{DecryptionOptions, Message, PublicOrSecret, SignedSecretKey, TheRing};
use pgp::types::KeyDetails;

use crate::parse::{Found, Key};
use crate::{DataKey, read_data_key};

pub struct PgpKey {
    key: Box<SignedSecretKey>,
    /// The primary key's first, in upper case.
    fingerprints: Vec<String>,
}

impl PgpKey {
    pub fn parse_all(packets: &[u8]) -> Vec<Found> {
        // A parser that has lost its place may never find the end.
        const MOST_KEYS: usize = 10_000;
        let found = |key| match key {
            Ok(PublicOrSecret::Public(_)) => None,
            Ok(PublicOrSecret::Secret(key)) => Some(Self::new(key).map(Key::Pgp)),
            Err(_) => Some(Err(
                "has a PGP key that is damaged, or of a kind that is not supported".into(),
            )),
        };
        PublicOrSecret::from_bytes_many(packets)
            .into_iter()
            .flatten()
            .take(MOST_KEYS)
            .filter_map(found)
            .collect()
    }

    fn new(key: SignedSecretKey) -> Result<Self, String> {
        let subkeys = || key.secret_subkeys.iter().map(|subkey| &subkey.key);
        let fingerprints = std::iter::once(key.primary_key.fingerprint())
            .chain(subkeys().map(KeyDetails::fingerprint));
        let fingerprints: Vec<_> =
            fingerprints.map(|fingerprint| fingerprint.to_string().to_uppercase()).collect();
        // `gpg --export-secret-subkeys` leaves a stub for the primary key, which also counts as encrypted.
        if key.primary_key.secret_params().is_encrypted()
            && subkeys().all(|subkey| subkey.secret_params().is_encrypted())
        {
            return Err(format!(
                "has the PGP key {}, which is protected by a passphrase; export a copy without one (`gpg --passwd`)",
                fingerprints[0]
            ));
        }
        Ok(Self { key: Box::new(key), fingerprints })
    }

    pub fn label(&self) -> String {
        format!("PGP {}", self.fingerprints[0])
    }

    /// A file may give a key id in place of the fingerprint, and `!` to insist on one subkey.
    pub fn is_for(&self, fingerprint: &str) -> bool {
        let wanted = fingerprint.replace([' ', '!'], "").to_uppercase();
        wanted.len() >= 8 && self.fingerprints.iter().any(|own| own.ends_with(&wanted))
    }
}

/// The message itself says which key it is for.
pub fn unwrap<'a>(
    keys: impl Iterator<Item = &'a PgpKey>,
    fingerprint: &str,
    enc: &str,
) -> Unwrapped {
    let keys: Vec<_> = keys.collect();
    match decrypt(&keys, enc) {
        Some(key) => Unwrapped::Key(key),
        // One reason for all, so that the message tells nothing of RSA padding.
        None if keys.iter().any(|key| key.is_for(fingerprint)) => Unwrapped::Failed(
            "this key is held, but its `enc` is damaged or is for a subkey that was not exported"
                .into(),
        ),
        None => Unwrapped::NotMine,
    }
}

fn decrypt(keys: &[&PgpKey], enc: &str) -> Option<DataKey> {
    let ring = TheRing {
        secret_keys: keys.iter().map(|key| &*key.key).collect(),
        // GnuPG has its own AEAD packet, which it uses for keys that it made itself.
        decrypt_options: DecryptionOptions::new().enable_gnupg_aead(),
        ..TheRing::default()
    };
    let (message, _) = Message::from_string(enc).ok()?;
    let (message, _) = message.decrypt_the_ring(ring, true).ok()?;
    read_data_key(message.decompress().ok()?)
}
