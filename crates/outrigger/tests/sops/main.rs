//! SOPS decryption and local keys, against files that the real sops encrypts during the test.

mod age_keys;
mod command;
mod documents;
mod formats;
mod key_groups;
mod pgp_keys;
mod pipelines;
mod programs;
mod support;
mod tampering;
