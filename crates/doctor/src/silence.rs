//! The comments that silence rules.

use std::collections::BTreeMap;

use crate::rules::Rule;
use crate::source::{Line, Span};

/// What a comment says to silence rules on its line or the next, and in its whole file.
const DIRECTIVE: &str = "outrigger: ignore ";
const FILE_DIRECTIVE: &str = "outrigger: ignore-file ";

#[derive(Default)]
pub(crate) struct Silencers {
    /// The ids that each file silences throughout, by the file's name.
    in_file: BTreeMap<String, Vec<String>>,
}

impl Silencers {
    pub fn silence(&mut self, rule: &Rule, at: &Span) -> bool {
        let Some(file) = &at.file else { return false };
        let in_file = self.in_file.entry(file.name.clone()).or_insert_with(|| {
            file.text
                .lines()
                .flat_map(|line| ids_after(FILE_DIRECTIVE, line))
                .map(str::to_owned)
                .collect()
        });
        let line = Line::of(at);
        let is_comment = |line: &&str| line.trim_start().starts_with(['#', '/']);
        let nearby = line.above.lines().rev().take_while(is_comment).chain([line.text]);
        let nearby = nearby.flat_map(|line| ids_after(DIRECTIVE, line));
        nearby.chain(in_file.iter().map(String::as_str)).any(|id| id == rule.id)
    }
}

fn ids_after<'a>(directive: &str, line: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    let (before, ids) = line.split_once(directive).unwrap_or_default();
    let is_in_comment = before.contains('#') || before.contains("//");
    ids.split([' ', ',', '\t']).filter(move |_| is_in_comment)
}
