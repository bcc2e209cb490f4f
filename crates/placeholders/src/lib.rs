//! The placeholders of argocd-vault-plugin, as pure functions.

mod syntax;

pub use syntax::holds_inline_placeholder;
