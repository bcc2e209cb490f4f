//! The placeholders of argocd-vault-plugin, as pure functions.
//!
//! A render has two phases, so that the caller can read each secret once and all at the same
//! time: [`Templates::wanted`] lists what the documents ask for, and [`Templates::fill`]
//! substitutes from the [`Answers`].
//!
//! No message of this crate holds a stored value. Nor does one quote angle-bracket text that may
//! be part of a password: such a placeholder is named by its field and position.

mod annotations;
mod encoding;
mod field;
mod jsonpath;
mod modifiers;
mod report;
mod secret;
mod syntax;
mod templates;

pub use report::{Unfilled, Warning};
pub use secret::{Answers, Numbers, Secret, Stored, Unavailable, Want};
pub use syntax::holds_inline_placeholder;
pub use templates::{Filled, Templates, Use};
