//! From YAML text, wherever it is nested, to the tree.

use outrigger_yaml::syntax::{self, Style};
use outrigger_yaml::{Error, Limits};

use super::text::Locator;
use super::{Node, TextBuilder, Value};
use crate::source::Span;

/// Text that could not be parsed. The cause never quotes it.
pub(crate) struct Unreadable {
    pub at: Span,
    pub cause: String,
    pub hint: String,
}

impl Node {
    /// The non-empty documents in a text. A collection is its own only document, which is how
    /// `yamlencode(...)` and `valuesObject` read like the text that they stand for.
    pub fn documents(&self) -> Result<Vec<Node>, Unreadable> {
        match self.value {
            Value::Null => return Ok(Vec::new()),
            Value::Text(_) => {}
            _ => return Ok(vec![self.clone()]),
        }
        let documents = match syntax::parse(self.text(), &Limits::default()) {
            Ok(documents) => documents,
            Err(_) if self.is_template() => return Ok(vec![Node::unknown(self.span.clone())]),
            Err(error) => return Err(self.unreadable(&error)),
        };
        let converter = Converter { text: self.text(), locator: Locator::new(self) };
        let documents = documents.iter().flat_map(unpacked).map(|it| converter.convert(it));
        Ok(documents.filter(|document| !document.is_null()).collect())
    }

    /// Whether the text has template syntax where YAML cannot hold it: outside quotes.
    fn is_template(&self) -> bool {
        self.text().contains(super::UNKNOWN)
            || self.text().lines().map(str::trim_start).any(|line| {
                ["{{", "{%", "%{", "${"].iter().any(|opener| line.starts_with(opener))
                    || [": {{", "- {{", "{{-", "{{ .Values"].iter().any(|mark| line.contains(mark))
            })
    }

    fn unreadable(&self, error: &Error) -> Unreadable {
        let mut lines = self.text().split_inclusive('\n');
        let above: usize = lines.by_ref().take(error.line().saturating_sub(1)).map(str::len).sum();
        let before =
            lines.next().unwrap_or_default().chars().take(error.column().saturating_sub(1));
        let offset = above + before.map(char::len_utf8).sum::<usize>();
        Unreadable {
            at: self.locate(offset..offset),
            cause: error.kind().to_string(),
            hint: error.kind().hint(),
        }
    }
}

/// The objects of a list as `kubectl get` prints it; any other document itself.
fn unpacked(document: &syntax::Node) -> &[syntax::Node] {
    let kind = document.get("kind").and_then(syntax::Node::as_str).unwrap_or_default();
    match document.get("items") {
        Some(items) if kind.ends_with("List") => items.items(),
        _ => std::slice::from_ref(document),
    }
}

struct Converter<'a> {
    text: &'a str,
    locator: Locator,
}

impl Converter<'_> {
    fn convert(&self, node: &syntax::Node) -> Node {
        let node = node.resolved();
        let range = node.span.range();
        let span = self.locator.locate(range.clone());
        match node.as_str() {
            _ if node.is_null() => Node::new(Value::Null, span),
            Some(text) if matches!(node.style, Style::Literal | Style::Folded) => {
                // The header line holds none of the text, and a comment there would mislead.
                let header = self.text.get(range.clone()).and_then(|block| block.find('\n'));
                let body = range.start + header.map_or(0, |length| length + 1)..range.end;
                let mut builder = TextBuilder::default();
                builder.push(text, &self.locator.locate(body));
                builder.finish(span)
            }
            Some(text) if node.style == Style::Plain && node.tag.is_none() => {
                Node::plain(text, span)
            }
            Some(text) => Node::string(text, span),
            None if node.is_sequence() => {
                Node::list(node.items().iter().map(|item| self.convert(item)), span)
            }
            // An unquoted `{{ name }}` parses as a mapping whose key is a mapping.
            None if node.pairs().iter().any(|(key, _)| key.as_str().is_none()) => {
                Node::unknown(span)
            }
            None => {
                let pairs = node.entries().into_iter();
                Node::map(pairs.map(|(key, value)| (self.convert(key), self.convert(value))), span)
            }
        }
    }
}
