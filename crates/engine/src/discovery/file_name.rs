//! `discover.fileName`: the dialect of Go's `filepath.Glob`.

use std::iter::Peekable;
use std::str::Chars;

use super::BadPattern;
use crate::snapshot::{Id, Index, RepoPath};

enum Token {
    AnyRun,
    AnyOne,
    Literal(char),
    Class { negated: bool, ranges: Vec<(char, char)> },
}

/// The first entry that a clean `pattern` names below `from`.
pub(super) fn find(index: &Index, from: Id, pattern: &str) -> Result<Option<RepoPath>, BadPattern> {
    let segments: Vec<Vec<Token>> =
        pattern.split_terminator('/').map(tokens).collect::<Result<_, _>>()?;
    let mut found = vec![from];
    for segment in &segments {
        // Links are followed on the way, but the last entry only has to exist, as for `lstat`.
        let entered = |&id: &Id| {
            if id == from {
                Ok(id)
            } else {
                index.follow(index.parent(id), index.name(id).as_ref())
            }
        };
        let mut folders: Vec<Id> = found.iter().flat_map(entered).collect();
        folders.sort_unstable_by_key(|id| id.position());
        folders.dedup();
        let entries = folders.iter().flat_map(|&folder| index.children(folder));
        found = entries
            .copied()
            .filter(|&id| matches(segment, &index.name(id).to_string_lossy()))
            .collect();
    }
    Ok(found.first().map(|&id| index.path(id)))
}

fn tokens(segment: &str) -> Result<Vec<Token>, BadPattern> {
    let mut chars = segment.chars().peekable();
    let mut tokens = Vec::new();
    while let Some(c) = chars.next() {
        tokens.push(match c {
            '*' => Token::AnyRun,
            '?' => Token::AnyOne,
            '[' => class(&mut chars)?,
            '\\' => Token::Literal(chars.next().ok_or(BadPattern)?),
            other => Token::Literal(other),
        });
    }
    Ok(tokens)
}

/// Only `^` negates, and a class cannot be empty.
fn class(chars: &mut Peekable<Chars>) -> Result<Token, BadPattern> {
    let bound = |chars: &mut Peekable<Chars>| match chars.next() {
        None | Some('-' | ']') => Err(BadPattern),
        Some('\\') => chars.next().ok_or(BadPattern),
        Some(other) => Ok(other),
    };
    let negated = chars.next_if_eq(&'^').is_some();
    let mut ranges = Vec::new();
    while ranges.is_empty() || chars.next_if_eq(&']').is_none() {
        let low = bound(chars)?;
        ranges.push((low, if chars.next_if_eq(&'-').is_some() { bound(chars)? } else { low }));
    }
    Ok(Token::Class { negated, ranges })
}

fn matches(tokens: &[Token], name: &str) -> bool {
    let name: Vec<char> = name.chars().collect();
    let (mut token, mut at) = (0, 0);
    // Only the last `*` ever needs to take more.
    let mut last_run = None;
    while let Some(&c) = name.get(at) {
        let fits = match tokens.get(token) {
            Some(Token::AnyRun) => {
                token += 1;
                last_run = Some((token, at));
                continue;
            }
            Some(Token::AnyOne) => true,
            Some(Token::Literal(literal)) => *literal == c,
            Some(Token::Class { negated, ranges }) => {
                ranges.iter().any(|&(low, high)| low <= c && c <= high) != *negated
            }
            None => false,
        };
        (token, at) = match &mut last_run {
            _ if fits => (token + 1, at + 1),
            Some((after_run, run_end)) => {
                *run_end += 1;
                (*after_run, *run_end)
            }
            None => return false,
        };
    }
    tokens[token..].iter().all(|token| matches!(token, Token::AnyRun))
}
