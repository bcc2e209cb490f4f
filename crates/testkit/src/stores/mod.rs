//! Secret stores and key services: the real ones where they run locally, fakes of the others.

mod certificates;
mod http;
mod moto;
mod vault;

pub use certificates::Certificates;
pub use http::{Mock, Request, Response};
pub use moto::Moto;
pub use vault::Vault;

/// Variables for a client, by name.
pub type Variables = Vec<(&'static str, String)>;
