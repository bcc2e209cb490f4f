//! What the doctor tells: faults with their lines and columns, less those that were silenced.

use std::ops::Range;

use crate::rules::{Fault, Rule};
use crate::source::Span;

/// What starts a comment that silences rules.
const DIRECTIVE: &str = "outrigger: ignore";
const MAX_EXCERPT_BYTES: usize = 400;

/// One fault.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// Its kind, which gives its severity and symptom.
    pub rule: &'static Rule,
    /// Where it is.
    pub place: Place,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub fix: String,
    /// The other half of the mismatch, with a label.
    pub related: Vec<(Place, String)>,
}

/// A place in a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The file's name.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// The line and the bytes to mark in it, unless it may hold a secret.
    pub(crate) excerpt: Option<(String, Range<usize>)>,
}

/// Sorts faults by severity and place, dropping the silenced and the repeated.
pub(crate) fn findings(faults: Vec<Fault>) -> Vec<Finding> {
    // What no file spells out is our assumption about a stock install, and no fault of the user's.
    let is_told = |fault: &Fault| fault.at.file.is_some() && !is_silenced(fault);
    let finding = |fault: Fault| Finding {
        rule: fault.rule,
        place: Place::new(&fault.at),
        message: fault.message,
        fix: fault.fix,
        related: fault.related.into_iter().map(|(at, label)| (Place::new(&at), label)).collect(),
    };
    let mut findings: Vec<_> = faults.into_iter().filter(is_told).map(finding).collect();
    let key = |it: &Finding| {
        let Place { file, line, column, .. } = it.place.clone();
        (it.rule.severity, file, line, column, it.rule.id, it.message.clone())
    };
    findings.sort_by_cached_key(key);
    findings.dedup_by_key(|finding| key(finding));
    findings
}

/// The text above a span's first line, that line, and the span's offset in it.
fn split(span: &Span) -> (&str, &str, usize) {
    let text = span.file.as_ref().map_or("", |file| file.text.as_str());
    let offset = text.floor_char_boundary(span.range.start);
    let start = text.split_at(offset).0.rfind('\n').map_or(0, |at| at + 1);
    let (above, rest) = text.split_at(start);
    (above, rest.lines().next().unwrap_or_default(), offset - start)
}

impl Place {
    pub(crate) fn new(span: &Span) -> Self {
        let (above, line, offset) = split(span);
        let start = line.floor_char_boundary(offset);
        let end = line.ceil_char_boundary(start + span.range.len());
        let is_safe = line.len() <= MAX_EXCERPT_BYTES && !may_hold_secret(line);
        Self {
            file: span.file_name().to_owned(),
            line: 1 + above.bytes().filter(|byte| *byte == b'\n').count(),
            column: 1 + line.split_at(start).0.chars().count(),
            // An empty span is a syntax error, in text of which we know nothing.
            excerpt: (is_safe && start < end).then(|| (line.to_owned(), start..end)),
        }
    }
}

/// Findings point at names and commands, never at a secret; but one may share their line, in a
/// flow mapping or a shell assignment.
fn may_hold_secret(line: &str) -> bool {
    let lower = line.to_lowercase().replace("${", "");
    let words = ["secret", "token", "passw", "credential", "private", "_key", "apikey", "value:"];
    lower.contains(['{', '=']) && words.iter().any(|word| lower.contains(word))
        || lower.contains("age-secret-key-")
        || lower.split_once("://").is_some_and(|(_, rest)| rest.contains('@'))
}

/// Whether a comment on the fault's line or just above it, or one for the whole file, names the rule.
fn is_silenced(fault: &Fault) -> bool {
    let names_rule = |line: &str, directive: &str| {
        line.split_once(directive).is_some_and(|(before, rules)| {
            (before.contains('#') || before.contains("//"))
                && rules.starts_with(' ')
                && rules.split([' ', ',', '\t']).any(|id| id == fault.rule.id)
        })
    };
    let (above, line, _) = split(&fault.at);
    let is_comment = |line: &&str| line.trim_start().starts_with(['#', '/']);
    let mut nearby = above.lines().rev().take_while(is_comment).chain([line]);
    let whole = fault.at.file.iter().filter(|file| file.text.contains(DIRECTIVE));
    nearby.any(|line| names_rule(line, DIRECTIVE))
        || whole
            .flat_map(|it| it.text.lines())
            .any(|it| names_rule(it, &format!("{DIRECTIVE}-file")))
}
