//! Regular expressions in Go's dialect, such as those of a file's rule.

use std::sync::{Arc, Mutex, PoisonError};

use regex::bytes::{Regex, RegexBuilder};

/// A regular expression as Go reads it. As in SOPS, one that does not compile matches nothing.
#[derive(Clone)]
pub struct Pattern(Option<Arc<Regex>>);

impl Pattern {
    /// Compiles `source`.
    pub fn new(source: &str) -> Self {
        // A repository's files share a rule or two, and compiling one costs more than decrypting a file.
        const REMEMBERED: usize = 16;
        static RECENT: Mutex<Vec<(String, Pattern)>> = Mutex::new(Vec::new());
        let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);

        if let Some((_, pattern)) = recent().iter().find(|(known, _)| known == source) {
            return pattern.clone();
        }
        let regex = RegexBuilder::new(&translate(source)).octal(true).size_limit(1 << 20).build();
        let pattern = Self(regex.ok().map(Arc::new));
        if source.len() <= 4096 {
            let mut recent = recent();
            recent.truncate(REMEMBERED - 1);
            recent.insert(0, (source.to_owned(), pattern.clone()));
        }
        pattern
    }

    /// Whether it compiled.
    pub fn is_valid(&self) -> bool {
        self.0.is_some()
    }

    /// Whether it matches anywhere in `text`.
    pub fn matches(&self, text: &[u8]) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(text))
    }
}

/// Respells what Go and the `regex` crate read differently.
fn translate(mut rest: &str) -> String {
    let mut out = String::new();
    let mut in_class = false;
    while let Some(c) = next(&mut rest) {
        match c {
            '\\' => match next(&mut rest) {
                // Go's classes and word boundaries are ASCII.
                Some('d') => out.push_str("[0-9]"),
                Some('D') => out.push_str("[^0-9]"),
                Some('w') => out.push_str("[[:word:]]"),
                Some('W') => out.push_str("[[:^word:]]"),
                Some('s') => out.push_str(r"[\t\n\f\r ]"),
                Some('S') => out.push_str(r"[^\t\n\f\r ]"),
                Some(c @ ('b' | 'B')) => out.push_str(&format!(r"(?-u:\{c})")),
                Some('Q') => {
                    let quoted;
                    (quoted, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
                    out.push_str(&regex::escape(quoted));
                }
                Some(c @ ('p' | 'P' | 'x')) if rest.starts_with('{') => {
                    out.extend(['\\', c]);
                    copy_through(&mut rest, "}", &mut out);
                }
                Some(c @ ('<' | '>')) => out.push(c),
                other => out.extend(std::iter::once('\\').chain(other)),
            },
            '[' if !in_class => {
                in_class = true;
                let opening = ["^]", "^", "]"]
                    .into_iter()
                    .find(|start| rest.starts_with(start))
                    .unwrap_or("");
                out.push('[');
                out.push_str(opening);
                rest = &rest[opening.len()..];
            }
            '[' if rest.starts_with(':') && rest.contains(":]") => {
                out.push('[');
                copy_through(&mut rest, ":]", &mut out);
            }
            ']' if in_class => {
                in_class = false;
                out.push(']');
            }
            // Go has no nested classes or set operations, and a brace that opens no count is itself.
            '[' | '&' | '~' if in_class => out.extend(['\\', c]),
            '{' if !is_count(rest) => out.push_str(r"\{"),
            _ => out.push(c),
        }
    }
    out
}

fn next(rest: &mut &str) -> Option<char> {
    let mut chars = rest.chars();
    let first = chars.next();
    *rest = chars.as_str();
    first
}

fn copy_through(rest: &mut &str, end: &str, out: &mut String) {
    let copied;
    (copied, *rest) = rest.split_at(rest.find(end).map_or(rest.len(), |at| at + end.len()));
    out.push_str(copied);
}

fn is_count(after_brace: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let rest = after_brace.trim_start_matches(is_digit);
    let rest = rest.strip_prefix(',').map_or(rest, |rest| rest.trim_start_matches(is_digit));
    after_brace.starts_with(is_digit) && rest.starts_with('}')
}
