//! Local keys that open SOPS files: age, SSH and OpenPGP.
//!
//! Keep one [`KeyStore`] for each set of [`Sources`]. For each request, [`KeyStore::load`] gives the
//! [`Keyring`] now in force, and [`Keyring::session`] a key service to hand to `outrigger_sops::decrypt`.
//! This crate never reads the environment of the process, and never asks for a passphrase.

mod age_key;
mod keyring;
mod parse;
mod pgp_key;
mod programs;
mod session;
mod sources;

pub use keyring::{KeyStore, Keyring};
pub use session::Session;
pub use sources::{Environment, Sources};

/// A data key, or one share of it.
type DataKey = zeroize::Zeroizing<Vec<u8>>;

/// Reads a decrypted data key. The bound stops a message that unpacks without end.
fn read_data_key(reader: impl std::io::Read) -> Option<DataKey> {
    const MOST_BYTES: usize = 64;
    let mut key = DataKey::new(Vec::with_capacity(2 * MOST_BYTES));
    let length = std::io::Read::read_to_end(&mut reader.take(MOST_BYTES as u64), &mut key).ok()?;
    (1..MOST_BYTES).contains(&length).then_some(key)
}
