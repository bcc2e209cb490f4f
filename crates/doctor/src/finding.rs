//! What the doctor tells: faults with their lines and columns, less those that were silenced.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::rules::{Fault, Rule};
use crate::source::Span;

/// What a comment says to silence rules on its line or the next, and in its whole file.
const DIRECTIVE: &str = "outrigger: ignore ";
const FILE_DIRECTIVE: &str = "outrigger: ignore-file ";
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
    let mut silencers = Silencers::default();
    // What no file spells out is our assumption about a stock install, and no fault of the user's.
    let is_told = |fault: &Fault| fault.at.file.is_some() && !silencers.silence(fault);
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

/// The line on which a span starts.
#[derive(Default)]
struct Line<'a> {
    number: usize,
    above: &'a str,
    text: &'a str,
    /// Where the span starts in `text`.
    offset: usize,
}

impl<'a> Line<'a> {
    fn of(span: &'a Span) -> Self {
        let Some(file) = &span.file else { return Self::default() };
        let (number, start) = file.line_at(span.range.start);
        let (above, rest) = file.text.split_at(start);
        let text = rest.lines().next().unwrap_or_default();
        Self { number, above, text, offset: span.range.start - start }
    }
}

impl Place {
    pub(crate) fn new(span: &Span) -> Self {
        let Line { number, text: line, offset, .. } = Line::of(span);
        let start = line.floor_char_boundary(offset);
        let end = line.ceil_char_boundary(start + span.range.len());
        let is_safe = line.len() <= MAX_EXCERPT_BYTES && !may_hold_secret(line);
        Self {
            file: span.file_name().to_owned(),
            line: number,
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

/// The comments that silence rules.
#[derive(Default)]
struct Silencers {
    /// The ids that each file silences throughout, by the file's name.
    in_file: BTreeMap<String, Vec<String>>,
}

impl Silencers {
    fn silence(&mut self, fault: &Fault) -> bool {
        let Some(file) = &fault.at.file else { return false };
        let in_file = self.in_file.entry(file.name.clone()).or_insert_with(|| {
            file.text
                .lines()
                .flat_map(|line| ids_after(FILE_DIRECTIVE, line))
                .map(str::to_owned)
                .collect()
        });
        let line = Line::of(&fault.at);
        let is_comment = |line: &&str| line.trim_start().starts_with(['#', '/']);
        let nearby = line.above.lines().rev().take_while(is_comment).chain([line.text]);
        let nearby = nearby.flat_map(|line| ids_after(DIRECTIVE, line));
        nearby.chain(in_file.iter().map(String::as_str)).any(|id| id == fault.rule.id)
    }
}

fn ids_after<'a>(directive: &str, line: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    let (before, ids) = line.split_once(directive).unwrap_or_default();
    let is_in_comment = before.contains('#') || before.contains("//");
    ids.split([' ', ',', '\t']).filter(move |_| is_in_comment)
}
