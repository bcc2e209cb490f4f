//! The SOPS file formats, as pure functions.

mod key;

pub use key::{KeyService, MasterKey, Unwrapped};
