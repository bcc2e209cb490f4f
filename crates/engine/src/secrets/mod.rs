//! Keys, and the secret values that they open.

pub mod decrypt;
mod places;
mod redact;
mod spellings;
mod values;

pub(crate) use places::{names_a_secret, secret_places};
pub(crate) use redact::redact;
pub use values::SecretValues;
