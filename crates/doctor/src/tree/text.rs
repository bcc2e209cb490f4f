//! Text that remembers where it was written, through quoting, folding and templates.

use std::ops::Range;
use std::rc::Rc;

use super::{MAX_WEIGHT, Node, Value};
use crate::source::{File, Span};

/// Stands in text for an interpolation whose value we cannot know.
pub(crate) const UNKNOWN: &str = "__unknown__";

/// How many characters of quoting may lie between two characters of the text.
const MAX_QUOTING: usize = 8;

#[derive(Clone)]
pub(crate) struct Text {
    text: Rc<str>,
    is_plain: bool,
    /// Where each stretch starts, and what it was made from. With none, that is the node's span.
    pieces: Rc<[(usize, Span)]>,
}

impl Text {
    pub(super) fn new(text: &str, is_plain: bool) -> Self {
        Self { text: text.into(), is_plain, pieces: Rc::new([]) }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

/// Joins stretches of text from several places.
#[derive(Default)]
pub(crate) struct TextBuilder {
    text: String,
    pieces: Vec<(usize, Span)>,
}

impl TextBuilder {
    pub fn push(&mut self, text: &str, from: &Span) {
        if self.text.len() <= MAX_WEIGHT {
            self.pieces.push((self.text.len(), from.clone()));
            self.text.push_str(text);
        }
    }

    /// Adds a scalar's text, or a collection as JSON, which is also YAML.
    pub fn push_node(&mut self, node: &Node) {
        match &node.value {
            Value::Text(text) if !text.pieces.is_empty() && self.text.len() <= MAX_WEIGHT => {
                let shifted = |(at, from): &(usize, Span)| (self.text.len() + at, from.clone());
                self.pieces.extend(text.pieces.iter().map(shifted));
                self.text.push_str(&text.text);
            }
            Value::Text(text) => self.push(&text.text, &node.span),
            _ => self.push_json(node),
        }
    }

    fn push_json(&mut self, node: &Node) {
        let span = &node.span;
        match &node.value {
            Value::Null => self.push("null", span),
            Value::Unknown => self.push(UNKNOWN, span),
            Value::Text(text) => {
                let is_word = |c: char| c.is_ascii_alphanumeric() || "+-._".contains(c);
                if text.is_plain && text.text.chars().all(is_word) && &*text.text != "-" {
                    self.push(&text.text, span);
                } else {
                    self.push(&serde_json::Value::from(&*text.text).to_string(), span);
                }
            }
            Value::List(items) => {
                self.push("[", span);
                for item in items.iter() {
                    self.push_json(item);
                    self.text.push_str(", ");
                }
                self.text.push(']');
            }
            Value::Map(pairs) => {
                self.push("{", span);
                for (key, value) in pairs.iter() {
                    self.push_json(key);
                    self.text.push_str(": ");
                    self.push_json(value);
                    self.text.push_str(", ");
                }
                self.text.push('}');
            }
        }
    }

    pub fn finish(self, span: Span) -> Node {
        let text = Text { text: self.text.into(), is_plain: false, pieces: self.pieces.into() };
        Node::new(Value::Text(text), span)
    }
}

/// Turns offsets in a node's text into places in files.
pub(super) struct Locator {
    pieces: Vec<Piece>,
}

struct Piece {
    start: usize,
    from: Span,
    /// For each byte, its offset in `from`; `None` when the two are the same text.
    offsets: Option<Vec<usize>>,
}

impl Locator {
    pub fn new(node: &Node) -> Self {
        let whole = [(0, node.span.clone())];
        let starts = match &node.value {
            Value::Text(text) if !text.pieces.is_empty() => &*text.pieces,
            _ => &whole,
        };
        let ends = starts.iter().skip(1).map(|(start, _)| *start).chain([node.text().len()]);
        let pieces = starts.iter().zip(ends).map(|((start, from), end)| {
            let text = node.text().get(*start..end).unwrap_or_default();
            let offsets = (text != from.text()).then(|| align(text, from.text()));
            Piece { start: *start, from: from.clone(), offsets }
        });
        Self { pieces: pieces.collect() }
    }

    pub fn locate(&self, range: Range<usize>) -> Span {
        let Some((piece, start)) = self.place(range.start) else { return Span::NOWHERE };
        let end = match self.place(range.end.saturating_sub(1)) {
            _ if range.is_empty() => start,
            Some((last, end)) if last.file_name() == piece.file_name() && end >= start => end + 1,
            _ => piece.range.end,
        };
        let Some(file) = &piece.file else { return Span::NOWHERE };
        Span::new(file, file.text.floor_char_boundary(start)..file.text.ceil_char_boundary(end))
    }

    fn place(&self, offset: usize) -> Option<(&Span, usize)> {
        let after = self.pieces.partition_point(|piece| piece.start <= offset);
        let piece = self.pieces.get(after.checked_sub(1)?)?;
        let within = match &piece.offsets {
            None => offset - piece.start,
            Some(offsets) => *offsets.get(offset - piece.start).or(offsets.last()).unwrap_or(&0),
        };
        Some((&piece.from, piece.from.range.start + within))
    }
}

/// Finds each byte of `text` in `written`, which adds indentation, quotes and escapes to it.
/// Matching by content serves every style of YAML and HCL, nested in any order.
fn align(text: &str, written: &str) -> Vec<usize> {
    let written = written.as_bytes();
    let mut cursor = 0;
    let find = |byte: u8| {
        let rest = written.get(cursor..).unwrap_or_default();
        let found = if byte.is_ascii_whitespace() {
            let slashes = rest.iter().take(MAX_QUOTING).take_while(|b| **b == b'\\').count();
            let is_escape = slashes > 0 && rest.get(slashes).is_some_and(|b| b"nrt".contains(b));
            let is_blank = rest.first().is_some_and(u8::is_ascii_whitespace);
            (is_escape || is_blank).then_some(slashes)
        } else {
            let blanks = rest.iter().take_while(|b| b.is_ascii_whitespace()).count();
            cursor += blanks;
            let marks = rest.iter().skip(blanks).enumerate();
            let mut marks = marks.filter(|(_, b)| !b.is_ascii_whitespace()).take(MAX_QUOTING);
            marks.find(|(_, b)| **b == byte).map(|(at, _)| at)
        };
        let offset = cursor + found.unwrap_or(0);
        cursor = offset + usize::from(found.is_some());
        offset
    };
    text.bytes().map(find).collect()
}

impl Node {
    /// A whole file as one string.
    pub fn of_file(file: &Rc<File>) -> Node {
        // A dump of a cluster may pass the bound on one node, though none of its objects does.
        let (value, span) =
            (Value::Text(Text::new(&file.text, false)), Span::new(file, 0..file.text.len()));
        Node { value, span, weight: file.text.len(), depth: 0 }
    }

    /// The place of some bytes of the text.
    pub fn locate(&self, range: Range<usize>) -> Span {
        Locator::new(self).locate(range)
    }

    /// The whole of what the stretch of text at `offset` was made from.
    pub fn origin_of(&self, offset: usize) -> Span {
        let Value::Text(text) = &self.value else { return self.span.clone() };
        let piece = text.pieces.iter().rfind(|(start, _)| *start <= offset);
        piece.map_or(&self.span, |(_, from)| from).clone()
    }

    /// Some bytes of the text, as a node.
    pub fn slice(&self, range: Range<usize>) -> Node {
        Node::string(self.text().get(range.clone()).unwrap_or_default(), self.locate(range))
    }

    /// The tree written as YAML, in a text that leads back to each node's place.
    pub fn encoded(&self) -> Node {
        let mut builder = TextBuilder::default();
        builder.push_node(self);
        builder.finish(self.span.clone())
    }
}
