//! Variables as godotenv 1.5.1 reads them, which is how KSOPS reads `envs`.
//!
//! Its oddities are kept, because they reach Secrets and the hashes in their names.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Text that godotenv refuses. It gives a line and never the text, which is secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DotenvError {
    #[error("the name on line {0} has a character other than letters, digits, `_` and `.`")]
    Name(usize),
    #[error("the value on line {0} opens a quote and never closes it")]
    Quote(usize),
}

type Variables = BTreeMap<String, String>;

pub fn parse(text: &str) -> Result<Variables, DotenvError> {
    let text = text.replace("\r\n", "\n");
    let line_of = |rest: &str| text[..text.len() - rest.len()].matches('\n').count() + 1;
    let mut variables = Variables::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if rest.starts_with('#') {
            rest = rest.split_once('\n').map_or("", |(_, next)| next).trim_start();
            continue;
        }
        let (name, after_name) = name(rest).ok_or_else(|| DotenvError::Name(line_of(rest)))?;
        let (value, after_value) =
            value(after_name, &variables).ok_or_else(|| DotenvError::Quote(line_of(rest)))?;
        variables.insert(name.to_owned(), value);
        rest = after_value.trim_start();
    }
    Ok(variables)
}

fn is_blank(character: char) -> bool {
    matches!(character, '\t' | '\x0b' | '\x0c' | '\r' | ' ' | '\u{85}' | '\u{a0}')
}

fn name(statement: &str) -> Option<(&str, &str)> {
    let statement = match statement.strip_prefix("export") {
        Some(rest) if rest.starts_with(is_blank) => rest.trim_start_matches(is_blank),
        _ => statement,
    };
    let (name, rest) = statement.split_once(['=', ':'])?;
    name.chars()
        .all(|c| is_blank(c) || c.is_alphanumeric() || matches!(c, '_' | '.'))
        .then(|| (name.trim_end(), rest.trim_start_matches(is_blank)))
}

fn value<'a>(text: &'a str, earlier: &Variables) -> Option<(String, &'a str)> {
    let Some(quote) = text.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
        let (line, rest) = text.split_at(text.find(['\n', '\r']).unwrap_or(text.len()));
        let comment =
            line.rmatch_indices('#').map(|(at, _)| at).find(|&at| line[..at].ends_with(is_blank));
        let value = line[..comment.unwrap_or(line.len())].trim_matches(is_blank);
        return Some((expand(value, earlier), rest));
    };
    let mut quotes = text.match_indices(quote).skip(1).map(|(at, _)| at);
    let end = quotes.find(|&at| !text[..at].ends_with('\\'))?;
    let inner = text[..end].trim_matches(quote);
    let value = if quote == '"' { expand(&unescape(inner), earlier) } else { inner.to_owned() };
    Some((value, &text[end + 1..]))
}

fn unescape(text: &str) -> String {
    let mut unescaped = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        // `\$` is left for `expand`.
        unescaped.push(match characters.next_if(|&next| character == '\\' && next != '$') {
            Some('n') => '\n',
            Some('r') => '\r',
            Some(escaped) => escaped,
            None => character,
        });
    }
    unescaped
}

fn expand(text: &str, earlier: &Variables) -> String {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?<escape>\\)?\$\(?\{?(?<name>[A-Z0-9_]+)?\}?").expect("a valid pattern")
    });
    let replace = |found: &Captures| match (found.name("escape"), found.name("name")) {
        (Some(_), _) => found[0][1..].to_owned(),
        (None, Some(name)) => earlier.get(name.as_str()).cloned().unwrap_or_default(),
        (None, None) => found[0].to_owned(),
    };
    REFERENCE.replace_all(text, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_godotenv_reads_them() {
        for (line, expected) in [
            ("A= plain  ", "plain"),
            ("export A: x", "x"),
            ("A=x # one # two", "x # one"),
            ("A=x#y", "x#y"),
            ("A=", ""),
            (r"A=a\nb", r"a\nb"),
            (r#"A="a\nb\\n\q" # note"#, "a\nb\\nq"),
            (r#"A="say \"x\" now""#, r#"say "x" now"#),
            ("A='$FIRST\nsecond'", "$FIRST\nsecond"),
            ("A=${FIRST}-$FIRST", "1-1"),
            ("A=pa$SWORD!", "pa!"),
            ("A=pa$sword", "pa$sword"),
            (r#"A="\$FIRST""#, "$FIRST"),
        ] {
            let variables = parse(&format!("# note\r\nFIRST=1\r\n{line}\n")).unwrap();
            assert_eq!(variables["A"], expected, "{line}");
        }
    }

    #[test]
    fn errors_give_only_the_line() {
        assert_eq!(parse("A=1\nB-C=2\n"), Err(DotenvError::Name(2)));
        assert_eq!(parse("A=1\nalone\nB=2\n"), Err(DotenvError::Name(2)));
        assert_eq!(parse("\n\nA=\"open\n"), Err(DotenvError::Quote(3)));
    }
}
