//! Finds the placeholders in a string.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

static ANY: LazyLock<Regex> = LazyLock::new(|| pattern("<.*?>"));
static INLINE: LazyLock<Regex> = LazyLock::new(|| pattern("<path:[^#]+#[^#]+?(?:#[^#]+?)??>"));
static PARTS: LazyLock<Regex> = LazyLock::new(|| pattern("path:([^#]+)#([^#]+)(?:#(.+))?"));

/// Compiles a pattern over bytes: what a Secret holds in base64 need not be text.
fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("the pattern is valid")
}

/// Whether `text` holds a `<path:...#...>` that argocd-vault-plugin would replace.
pub fn holds_inline_placeholder(text: &str) -> bool {
    INLINE.is_match(text.as_bytes())
}

/// Which angle-bracket text counts as a placeholder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Forms {
    /// Only `<path:...#...>`.
    Inline,
    /// Anything from a `<` to the next `>` of its line, as under the `path` annotation.
    Any,
}

impl Forms {
    fn pattern(self) -> &'static Regex {
        match self {
            Self::Inline => &INLINE,
            Self::Any => &ANY,
        }
    }

    pub fn occur_in(self, text: &[u8]) -> bool {
        self.pattern().is_match(text)
    }

    pub fn find(self, text: &[u8]) -> Vec<Placeholder> {
        let parse = |found: regex::bytes::Match| Placeholder::new(found.range(), found.as_bytes());
        self.pattern().find_iter(text).map(parse).collect()
    }
}

/// `<reference | modifier arguments | ...>`.
#[cfg_attr(test, derive(Debug, PartialEq))]
pub struct Placeholder {
    /// Its bytes in the string, brackets included.
    pub span: Range<usize>,
    pub reference: Reference,
    /// The text between one `|` and the next.
    pub stages: Vec<String>,
}

#[cfg_attr(test, derive(Debug, PartialEq))]
pub enum Reference {
    /// A key of the secret that the `path` annotation names.
    Key(String),
    /// `path:PATH#KEY[#VERSION]`.
    Inline { path: String, key: String, version: Option<String> },
    /// An inline placeholder whose path runs over a bracket or a line: an unfinished `<path:`
    /// that met a later `#`. The text between them may be anything, so it goes to no store.
    Runaway,
}

impl Placeholder {
    fn new(span: Range<usize>, text: &[u8]) -> Self {
        let text = String::from_utf8_lossy(text);
        let mut pieces = text.trim_matches(['<', '>']).split('|');
        let reference = Reference::new(pieces.next().unwrap_or_default().trim_matches(' '));
        Self { span, reference, stages: pieces.map(str::to_owned).collect() }
    }
}

impl Reference {
    fn new(text: &str) -> Self {
        let parts = PARTS.captures(text.as_bytes());
        let part = |index| text.get(parts.as_ref()?.get(index)?.range());
        match (part(1), part(2)) {
            (Some(path), _) if path.contains(['<', '>', '\n']) => Self::Runaway,
            (Some(path), Some(key)) => Self::Inline {
                path: path.to_owned(),
                key: key.trim().to_owned(),
                version: part(3).map(str::to_owned),
            },
            _ => Self::Key(text.to_owned()),
        }
    }
}

/// Whether `text` looks like the name of a key or a modifier, rather than markup or a password.
pub fn is_name(text: &str) -> bool {
    (1..=128).contains(&text.len())
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn references(forms: Forms, text: &str) -> Vec<Reference> {
        forms.find(text.as_bytes()).into_iter().map(|found| found.reference).collect()
    }

    fn inline(path: &str, key: &str, version: Option<&str>) -> Reference {
        Reference::Inline { path: path.into(), key: key.into(), version: version.map(Into::into) }
    }

    #[test]
    fn a_placeholder_has_a_span_a_reference_and_stages() {
        assert_eq!(
            Forms::Inline.find(b"a <path:p/q# k #2 | indent 2|x> b"),
            [Placeholder {
                span: 2..31,
                reference: inline("p/q", "k", Some("2")),
                stages: vec![" indent 2".into(), "x".into()],
            }]
        );
    }

    #[test]
    fn the_shortest_inline_match_wins() {
        assert_eq!(
            references(Forms::Inline, "<path:a#b>:<path:c#d> #e>"),
            [inline("a", "b", None), inline("c", "d", None)]
        );
    }

    #[test]
    fn incomplete_inline_placeholders_are_plain_text() {
        for text in ["<key>", "< path:a#b>", "<path:a>", "<path:#b>", "<path:a#>", "<path:a#b"] {
            assert!(!holds_inline_placeholder(text), "{text}");
        }
        assert!(holds_inline_placeholder("x <path:a#b\n| base64encode> y"));
    }

    #[test]
    fn under_the_annotation_any_brackets_on_one_line_count() {
        assert_eq!(
            references(Forms::Any, "<< a.b > <c\n> < my path:a#b>"),
            [Reference::Key("a.b".into()), inline("a", "b", None)]
        );
    }

    #[test]
    fn an_unfinished_path_does_not_swallow_what_follows() {
        assert_eq!(references(Forms::Inline, "<path:a> pw <path:b#c>"), [Reference::Runaway]);
    }
}
