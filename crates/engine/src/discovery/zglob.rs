//! `discover.find.glob`: the dialect of go-zglob, which turns a pattern into a regular expression.

use std::path::Path;

use regex::Regex;

use super::BadPattern;
use crate::snapshot::{Id, Index, RepoPath};

/// The first entry that a clean `pattern` names below `from`.
pub(super) fn find(index: &Index, from: Id, pattern: &str) -> Result<Option<RepoPath>, BadPattern> {
    // Only `*` and `{` make a pattern; without them `?` and `[` are letters of a path.
    let Some(first_wildcard) = pattern.find(['*', '{']) else {
        return Ok(index.follow(from, pattern.as_ref()).ok().map(|id| index.path(id)));
    };
    let expression = Regex::new(&translate(pattern)).map_err(|_| BadPattern)?;
    // The folders before the first wildcard are taken as written, and links among them are followed.
    let fixed = &pattern[..pattern[..first_wildcard].rfind('/').map_or(0, |slash| slash + 1)];
    let Ok(start) = index.follow(from, Path::new(fixed)) else { return Ok(None) };
    Ok(walk(index, start, &mut fixed.to_owned(), &expression).map(|id| index.path(id)))
}

fn walk(index: &Index, folder: Id, path: &mut String, expression: &Regex) -> Option<Id> {
    let length = path.len();
    index.children(folder).iter().find_map(|&child| {
        path.truncate(length);
        path.push_str(&index.name(child).to_string_lossy());
        if expression.is_match(path) {
            return Some(child);
        }
        path.push('/');
        walk(index, child, path, expression)
    })
}

fn translate(pattern: &str) -> String {
    let literal = |c: char| regex::escape(c.encode_utf8(&mut [0; 4]));
    let mut expression = String::from("^");
    let mut rest = pattern;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            // An escape needs two more characters after it.
            '\\' if rest.chars().nth(1).is_some() => {
                let mut chars = rest.chars();
                expression.extend(chars.next().map(literal));
                rest = chars.as_str();
            }
            '*' if rest.starts_with("*/") => {
                expression.push_str("(.*/)?");
                rest = &rest[2..];
            }
            '*' => expression.push_str("[^/]*"),
            '[' => match enclosed(&mut rest, ']') {
                "" => {}
                class => expression.push_str(&class_for_rust(class)),
            },
            '{' => match (rest.is_empty(), enclosed(&mut rest, '}')) {
                (true, _) => expression.push_str(r"\{"),
                (false, "") => expression.push_str(r"\}"),
                (false, list) => {
                    let alternatives: Vec<String> = list.split(',').map(regex::escape).collect();
                    expression.push_str(&format!("({})", alternatives.join("|")));
                }
            },
            '!' if rest.starts_with('(') => {
                rest = &rest[1..];
                match (rest.is_empty(), enclosed(&mut rest, ')')) {
                    (true, _) => expression.push_str(r"\("),
                    (false, "") => expression.push_str(r"\)"),
                    (false, letters) => {
                        expression.extend(letters.chars().map(|c| format!("[^{}/]*", literal(c))))
                    }
                }
            }
            other => expression.push_str(&literal(other)),
        }
    }
    expression + "$"
}

/// The text up to `close`, which is consumed. When nothing closes it, zglob takes all the rest and then reads it again.
fn enclosed<'a>(rest: &mut &'a str, close: char) -> &'a str {
    let (inside, after) = rest.split_once(close).unwrap_or((rest, rest));
    *rest = after;
    inside
}

/// A class goes into the expression as written, but Rust's syntax has nesting and set operations that Go's lacks.
fn class_for_rust(class: &str) -> String {
    let mut converted = String::from("[");
    let mut escaped = false;
    for c in class.chars() {
        if !escaped && matches!(c, '[' | '&' | '~') {
            converted.push('\\');
        }
        escaped = !escaped && c == '\\';
        converted.push(c);
    }
    converted + "]"
}
