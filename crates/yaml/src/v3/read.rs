//! From the syntax tree to typed nodes with their comments.

use std::collections::HashMap;
use std::mem::take;
use std::rc::Rc;

use super::comments::{Cursor, Token, is_space};
use super::{Comments, Document, Kind, Node, Scalar, is_break};
use crate::syntax::{self, Style};
use crate::{Error, ErrorKind, Limits};

/// Nodes with comments are large, and are read and written by recursion.
pub const MAX_DEPTH: usize = 200;

/// Reads every document of a stream, in UTF-8 or UTF-16. Whatever `limits` allow, none may nest
/// deeper than [`MAX_DEPTH`].
pub fn read(bytes: &[u8], limits: &Limits) -> Result<Vec<Document>, Error> {
    let limits = &Limits { max_depth: limits.max_depth.min(MAX_DEPTH), ..*limits };
    let text = crate::decode(bytes)?;
    let text = text.trim_start_matches('\u{FEFF}');
    let mut reader = Reader { cursor: Cursor::new(text), anchored: HashMap::new() };
    syntax::documents(text, limits)?.iter().map(|document| reader.document(document)).collect()
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    /// By the offset at which they start.
    anchored: HashMap<usize, Rc<Node>>,
}

impl Reader<'_> {
    fn document(&mut self, document: &syntax::Document) -> Result<Document, Error> {
        let content_start = document.start_marker.map_or(0, |marker| marker.end.offset);
        while self.cursor.offset() < content_start && self.marker() {}
        let root = self.node(&document.root)?;

        let end = self.cursor.offset();
        self.marker();
        let Comments { head, foot, .. } = self.comments_at(end);
        let foot = if foot.is_empty() { head } else { foot };
        Ok(Document { comments: Comments { foot, ..Comments::default() }, root })
    }

    /// Steps over a `---`, a `...` or a directive, if one is next.
    fn marker(&mut self) -> bool {
        let rest = self.cursor.rest();
        let length = match rest {
            _ if rest.starts_with("---") || rest.starts_with("...") => 3,
            _ if rest.starts_with('%') => rest.find(is_break).unwrap_or(rest.len()),
            _ => return false,
        };
        self.step(Token::Marker, length);
        true
    }

    fn node(&mut self, source: &syntax::Node) -> Result<Node, Error> {
        for _ in source.anchor.iter().chain(&source.tag) {
            let (rest, in_flow) = (self.cursor.rest(), self.cursor.flow_depth > 0);
            let length = rest.find(|c| is_space(c) || (in_flow && ",]}".contains(c)));
            self.step(Token::Ordinary, length.unwrap_or(rest.len()));
        }
        let node = match (&source.kind, source.style) {
            (syntax::Kind::Scalar(text), _) => {
                self.leaf(source, Kind::Scalar(scalar(source, text)?))
            }
            (syntax::Kind::Alias(target), _) => {
                let target = self.anchored.get(&target.span.start.offset);
                let target =
                    target.ok_or_else(|| ErrorKind::UNKNOWN_ANCHOR.at(source.span.start))?;
                self.leaf(source, Kind::Alias(Rc::clone(target)))
            }
            (syntax::Kind::Sequence(items), Style::Flow) => self.flow('[', |reader| {
                items
                    .iter()
                    .map(|item| reader.node(item))
                    .collect::<Result<_, _>>()
                    .map(Kind::Sequence)
            })?,
            (syntax::Kind::Mapping(pairs), Style::Flow) => {
                self.flow('{', |reader| reader.pairs(pairs).map(Kind::Mapping))?
            }
            (syntax::Kind::Sequence(items), _) => self.block_sequence(items)?,
            (syntax::Kind::Mapping(pairs), _) => self.block_mapping(pairs)?,
        };
        if source.anchor.is_some() {
            self.anchored.insert(source.span.start.offset, Rc::new(node.clone()));
        }
        Ok(node)
    }

    fn leaf(&mut self, source: &syntax::Node, kind: Kind) -> Node {
        let token = match (&source.kind, source.style) {
            // Nothing was written, so there is no token to take comments.
            (syntax::Kind::Scalar(text), Style::Plain) if text.is_empty() => {
                self.separators();
                return kind.into();
            }
            (syntax::Kind::Scalar(_), Style::Plain) => Token::PlainScalar,
            (_, Style::Literal | Style::Folded) => Token::BlockScalar,
            _ => Token::Ordinary,
        };
        let start = self.cursor.offset();
        self.cursor.step(token, source.span.end.offset);
        self.separators();
        Node { kind, comments: self.comments_at(start) }
    }

    fn flow(
        &mut self,
        bracket: char,
        members: impl FnOnce(&mut Self) -> Result<Kind, Error>,
    ) -> Result<Node, Error> {
        // The pair in `[a: b]` has no braces.
        if !self.cursor.rest().starts_with(bracket) {
            return members(self).map(Node::from);
        }
        let start = self.cursor.offset();
        self.cursor.flow_depth += 1;
        self.step(Token::Ordinary, 1);
        let head = self.comments_at(start).head;
        let kind = members(self)?;

        let end = self.cursor.offset();
        self.cursor.flow_depth -= 1;
        self.step(Token::Ordinary, 1);
        self.separators();
        Ok(Node { kind, comments: Comments { head, ..self.comments_at(end) } })
    }

    fn block_sequence(&mut self, items: &[syntax::Node]) -> Result<Node, Error> {
        let is_indented = self.cursor.open_block();
        let mut nodes = Vec::with_capacity(items.len());
        for item in items {
            let dash = self.cursor.offset();
            self.step(Token::Marker, 1);
            self.cursor.deliver(dash);
            // What stands above the dash belongs to a whole collection, not to its first member.
            let is_bare_block =
                item.style == Style::Block && item.anchor.is_none() && item.tag.is_none();
            let stem = is_bare_block.then(|| take(&mut self.cursor.ready.head));
            let mut node = self.node(item)?;
            node.comments.head = stem.unwrap_or(node.comments.head);
            nodes.push(node);
        }
        if is_indented {
            self.cursor.close_block();
        }
        Ok(Kind::Sequence(nodes).into())
    }

    fn block_mapping(&mut self, pairs: &[(syntax::Node, syntax::Node)]) -> Result<Node, Error> {
        let is_open = self.cursor.open_block();
        let mut pairs = self.pairs(pairs)?;
        if is_open {
            self.cursor.close_block();
        }
        let Comments { line, foot, .. } = take(&mut self.cursor.ready);
        if let Some((key, _)) = pairs.last_mut().filter(|_| !foot.is_empty()) {
            key.comments.foot = foot;
        }
        Ok(Node { kind: Kind::Mapping(pairs), comments: Comments { line, ..Comments::default() } })
    }

    fn pairs(
        &mut self,
        pairs: &[(syntax::Node, syntax::Node)],
    ) -> Result<Vec<(Node, Node)>, Error> {
        let mut nodes: Vec<(Node, Node)> = Vec::with_capacity(pairs.len());
        for (key, value) in pairs {
            if self.cursor.is_at('?') {
                self.step(Token::Ordinary, 1);
            }
            let mut key = self.node(key)?;
            // A foot that reaches a key closes the entry before it.
            if let Some((previous, _)) = nodes.last_mut()
                && self.cursor.flow_depth == 0
                && !key.comments.foot.is_empty()
            {
                previous.comments.foot = take(&mut key.comments.foot);
            }
            let mut value = self.node(value)?;
            if key.comments.foot.is_empty() {
                key.comments.foot = take(&mut value.comments.foot);
            }
            nodes.push((key, value));
        }
        Ok(nodes)
    }

    /// The comments after a `:` or `,` can belong to the token before it, so they are read with that token.
    fn separators(&mut self) {
        while self.cursor.is_at(':') || self.cursor.is_at(',') {
            self.step(Token::Separator, 1);
        }
    }

    fn step(&mut self, token: Token, length: usize) {
        self.cursor.step(token, self.cursor.offset() + length);
    }

    fn comments_at(&mut self, offset: usize) -> Comments {
        self.cursor.deliver(offset);
        take(&mut self.cursor.ready)
    }
}

fn scalar(source: &syntax::Node, text: &str) -> Result<Scalar, Error> {
    match source.tag.as_deref().filter(|tag| *tag != "!") {
        None if source.style == Style::Plain => Ok(Scalar::of_plain(text)),
        tag => Scalar::of_tagged(
            tag.and_then(|tag| tag.strip_prefix("tag:yaml.org,2002:")).unwrap_or("str"),
            text,
        )
        .ok_or_else(|| ErrorKind::Value("a value does not fit its tag").at(source.span.start)),
    }
}
