//! Secret stores and key services reached over the network.
//!
//! Keep one [`Stores`] for the life of the process. Each call takes the [`Settings`] that apply to
//! it and a [`Deadline`], and blocks. This crate never reads or writes the process environment.

mod address;
mod aws;
mod azure;
mod cache;
mod deadline;
mod error;
mod gcp;
mod key_service;
mod kubernetes;
mod net;
mod request;
mod secret;
mod session;
mod settings;
mod signing;
mod stores;
mod vault;

pub use deadline::Deadline;
pub use error::{Fault, StoreError};
pub use request::{Backend, KvVersion, SecretRequest};
pub use secret::{Secret, Value};
pub use settings::Settings;
pub use stores::Stores;
