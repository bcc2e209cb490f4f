//! Findings as text for people, and as JSON or SARIF for programs.

mod json;
mod sarif;
mod text;

pub use json::json;
pub use sarif::sarif;
pub use text::text;
