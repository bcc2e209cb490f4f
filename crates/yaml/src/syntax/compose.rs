//! From events to trees, without recursion.

use std::collections::HashMap;
use std::sync::Arc;

use super::events::{self, Data, EscapedSlash, Events, Head};
use super::{Kind, Node, Span, Style};
use crate::{Error, ErrorKind, Limits};

/// What an aliased node is charged besides its text, so that empty ones are not free.
const NODE_BYTES: usize = 8;

/// A document, with the markers around it.
#[derive(Debug, Clone, PartialEq)]
pub struct Document {
    /// Its content; an empty plain scalar when it has none.
    pub root: Node,
    /// Its `---`, with any directives above it.
    pub start_marker: Option<Span>,
    /// Its `...`.
    pub end_marker: Option<Span>,
}

/// Parses a stream into one node a document.
pub fn parse(text: &str, limits: &Limits) -> Result<Vec<Node>, Error> {
    Ok(documents(text, limits)?.into_iter().map(|document| document.root).collect())
}

/// Like [`parse`], keeping the place of each `---` and `...`.
pub fn documents(text: &str, limits: &Limits) -> Result<Vec<Document>, Error> {
    events::read(text, EscapedSlash::Allowed, |events| {
        Composer { limits, open: Vec::new(), anchors: HashMap::new(), alias_bytes: 0 }.run(events)
    })
}

/// What a node amounts to with its aliases expanded.
#[derive(Clone, Copy)]
struct Weight {
    bytes: usize,
    depth: usize,
}

struct Open {
    head: Head,
    is_mapping: bool,
    span: Span,
    children: Vec<Node>,
    weight: Weight,
}

enum Anchor {
    /// Its collection is still open, at this place in the stack.
    Open(usize),
    Complete(Arc<Node>, Weight),
}

struct Composer<'a> {
    limits: &'a Limits,
    open: Vec<Open>,
    /// As in go-yaml's decoder, an anchor outlives its document.
    anchors: HashMap<String, Anchor>,
    alias_bytes: usize,
}

impl Composer<'_> {
    fn run(mut self, events: &mut Events<'_>) -> Result<Vec<Document>, Error> {
        let mut documents: Vec<Document> = Vec::new();
        let mut start_marker = None;
        loop {
            let events::Event { data, span } = events.next()?;
            let here = |kind: ErrorKind| kind.at(span.start);
            let complete = match data {
                Data::StreamEnd => return Ok(documents),
                Data::DocumentStart { explicit } => {
                    start_marker = explicit.then_some(span);
                    None
                }
                Data::DocumentEnd { explicit } => {
                    if let Some(document) = documents.last_mut() {
                        document.end_marker = explicit.then_some(span);
                    }
                    None
                }
                Data::SequenceStart(head) => {
                    self.open(head, false, span).map(|()| None).map_err(here)?
                }
                Data::MappingStart(head) => {
                    self.open(head, true, span).map(|()| None).map_err(here)?
                }
                Data::CollectionEnd => self.close(span),
                Data::Scalar(head, text) => Some(self.scalar(head, text, span)),
                Data::Alias(name) => Some(self.alias(&name, span).map_err(here)?),
            };
            let Some((node, weight)) = complete else { continue };
            if let Some(parent) = self.open.last_mut() {
                parent.weight.bytes = parent.weight.bytes.saturating_add(weight.bytes);
                parent.weight.depth = parent.weight.depth.max(weight.depth + 1);
                parent.span.end = node.span.end;
                parent.children.push(node);
            } else {
                documents.push(Document { root: node, start_marker, end_marker: None });
            }
        }
    }

    fn open(&mut self, head: Head, is_mapping: bool, span: Span) -> Result<(), ErrorKind> {
        self.limits.check_depth(self.open.len() + 1)?;
        if let Some(name) = &head.anchor {
            self.anchors.insert(name.clone(), Anchor::Open(self.open.len()));
        }
        let weight = Weight { bytes: NODE_BYTES, depth: 1 };
        self.open.push(Open { head, is_mapping, span, children: Vec::new(), weight });
        Ok(())
    }

    fn close(&mut self, end: Span) -> Option<(Node, Weight)> {
        let Open { head, is_mapping, mut span, children, weight } = self.open.pop()?;
        // The end of a block is only noticed at the next token, past any comments.
        if head.style == Style::Flow {
            span.end = end.end;
        }
        let kind = if is_mapping {
            let mut children = children.into_iter();
            Kind::Mapping(std::iter::from_fn(|| children.next().zip(children.next())).collect())
        } else {
            Kind::Sequence(children.into())
        };
        let node = node(head, kind, span);
        // A node inside may have taken the name since.
        if let Some(anchor) = node.anchor.as_deref().and_then(|name| self.anchors.get_mut(name))
            && matches!(anchor, Anchor::Open(level) if *level == self.open.len())
        {
            *anchor = Anchor::Complete(Arc::new(node.clone()), weight);
        }
        Some((node, weight))
    }

    fn scalar(&mut self, head: Head, text: String, span: Span) -> (Node, Weight) {
        let weight = Weight { bytes: NODE_BYTES + text.len(), depth: 0 };
        let node = node(head, Kind::Scalar(text.into()), span);
        if let Some(name) = node.anchor.as_deref() {
            self.anchors.insert(name.to_owned(), Anchor::Complete(Arc::new(node.clone()), weight));
        }
        (node, weight)
    }

    fn alias(&mut self, name: &str, span: Span) -> Result<(Node, Weight), ErrorKind> {
        match self.anchors.get(name) {
            None => Err(ErrorKind::UNKNOWN_ANCHOR),
            Some(Anchor::Open(_)) => Err(ErrorKind::CIRCULAR_ANCHOR),
            Some(Anchor::Complete(target, weight)) => {
                self.alias_bytes = self.alias_bytes.saturating_add(weight.bytes);
                self.limits.check_alias_bytes(self.alias_bytes)?;
                self.limits.check_depth(self.open.len() + weight.depth)?;
                let head = Head { anchor: None, tag: None, style: Style::Plain };
                Ok((node(head, Kind::Alias(Arc::clone(target)), span), *weight))
            }
        }
    }
}

fn node(head: Head, kind: Kind, span: Span) -> Node {
    let Head { anchor, tag, style } = head;
    Node { kind, span, style, tag: tag.map(Into::into), anchor: anchor.map(Into::into) }
}
