//! One YAML document to JSON text, as sigs.k8s.io/yaml converts it.
//!
//! Events go straight to text, with no tree and no recursion, so that a `List` of 100 MB costs
//! little more than its own size.

mod anchors;
mod object;
mod writer;

use super::{Dropped, Manifest};
use crate::syntax::events::{self, Data, EscapedSlash, Event};
use crate::syntax::{Position, Style};
use crate::{Error, ErrorKind, Limits};
use writer::Writer;

pub(super) struct Converted {
    pub manifest: Manifest,
    pub dropped: Vec<Dropped>,
}

/// Converts the first document of `text`, adding what its aliases cost to `alias_bytes`.
pub(super) fn first_document(
    text: &str,
    limits: &Limits,
    alias_bytes: &mut usize,
) -> Result<Converted, Error> {
    events::read(text, EscapedSlash::Refused, |events| {
        let mut writer = Writer::new(limits, *alias_bytes, text.len());
        let mut root = None;
        let lost = loop {
            let Event { data, span } = events.next()?;
            match &data {
                Data::DocumentStart { .. } => continue,
                Data::StreamEnd => break None,
                Data::DocumentEnd { explicit } => {
                    let reason = reason(*explicit, root.is_some_and(|(_, flow)| flow));
                    break next_content(text, span.end).map(|line| Dropped { line, reason });
                }
                Data::MappingStart(head) | Data::SequenceStart(head) => {
                    root.get_or_insert((span.start, head.style == Style::Flow))
                }
                _ => root.get_or_insert((span.start, false)),
            };
            // libyaml takes this, but go-yaml ends the scalar at the `?` and then fails.
            if let Data::Scalar(head, value) = &data
                && head.style == Style::Plain
                && writer.in_flow()
                && value.contains('?')
            {
                let problem = "found '?' in an unquoted value between brackets or braces";
                return Err(ErrorKind::Syntax(problem.into()).at(span.start));
            }
            writer.write(data, span.start)?;
        };
        let start = root.map_or_else(Position::default, |(start, _)| start);
        let glued = writer.second_manifest().map(|line| Dropped {
            line,
            reason: "a second manifest starts there with no `---` above it, and overwrites the first",
        });
        let (json, spent) = writer.finish(start)?;
        *alias_bytes = spent;
        let dropped = glued.into_iter().chain(lost).collect();
        Ok(Converted { manifest: Manifest { json, line: start.line }, dropped })
    })
}

fn reason(after_end_marker: bool, after_flow: bool) -> &'static str {
    match (after_end_marker, after_flow) {
        (true, _) => "it follows `...` with no `---` between",
        (_, true) => "it follows a closed `{...}` or `[...]` with no `---` between",
        _ => "it follows a complete document, or is indented less than that document's first line",
    }
}

/// The line of the first text from `from` on that is no comment, marker or directive.
fn next_content(text: &str, from: Position) -> Option<usize> {
    let breaks = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
    let index = text.get(from.offset..)?.split(breaks).position(|line| {
        let bare = line.strip_prefix("...").or(line.strip_prefix("---")).unwrap_or(line);
        let directive = line.starts_with("%YAML ") || line.starts_with("%TAG ");
        !directive && bare.trim_start().starts_with(|c| c != '#')
    })?;
    Some(from.line + index)
}
