//! The SOPS file formats, as pure functions.
