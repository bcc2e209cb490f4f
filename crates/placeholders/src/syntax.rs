//! Finds the placeholders in a string.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// Whether `text` holds a `<path:...#...>` that argocd-vault-plugin would replace.
pub fn holds_inline_placeholder(text: &str) -> bool {
    INLINE.is_match(text.as_bytes())
}

static INLINE: LazyLock<Regex> = LazyLock::new(|| pattern("<path:[^#]+#[^#]+?(?:#[^#]+?)??>"));

/// Compiles a pattern over bytes: what a Secret holds in base64 need not be text.
fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("the pattern is valid")
}
