//! Writing JSON text as the events of a document arrive.

use std::fmt::Write;

use super::anchors::{Anchored, Anchors, Size};
use super::object::{NOT_MERGEABLE, Object};
use crate::kube::{Scalar, json, scalar};
use crate::syntax::events::{Data, Head};
use crate::syntax::{Position, Style};
use crate::v3::float;
use crate::{Error, ErrorKind, Limits};

/// Go only refuses a value that JSON cannot hold if no later key overwrites it. So its place is
/// held by a string that opens with this escape, which nothing else is written with, and goes on
/// with the number of its error.
const UNFIT: &str = "\"\\/";

const COLLECTION_AS_KEY: ErrorKind =
    ErrorKind::Value("a key is a mapping or a list, as an unrendered `{{ template }}` would be");

pub(super) struct Writer<'a> {
    limits: &'a Limits,
    out: String,
    open: Vec<Collection>,
    anchors: Anchors<'a>,
    unfit: Vec<Error>,
    /// For `apiVersion` and `kind`, the lines of the first two such keys at the top level.
    type_keys: [Vec<usize>; 2],
}

struct Collection {
    head: Head,
    /// Where its text starts in the output.
    start: usize,
    size: Size,
    object: Object,
    expects: Expects,
}

#[derive(Clone, Copy, PartialEq)]
enum Expects {
    Item,
    Key,
    Value,
    /// The value of a key that JSON cannot hold.
    Discarded,
    Merge,
}

impl<'a> Writer<'a> {
    pub fn new(limits: &'a Limits, alias_bytes: usize, document_bytes: usize) -> Self {
        Self {
            limits,
            out: String::with_capacity(document_bytes),
            open: Vec::new(),
            anchors: Anchors::new(limits, alias_bytes, document_bytes),
            unfit: Vec::new(),
            type_keys: Default::default(),
        }
    }

    pub fn in_flow(&self) -> bool {
        self.open.last().is_some_and(|parent| parent.head.style == Style::Flow)
    }

    /// The line at which the top-level keys start over, as they do when `---` is forgotten.
    pub fn second_manifest(&self) -> Option<usize> {
        let [api_version, kind] = &self.type_keys;
        Some(*api_version.get(1)?.min(kind.get(1)?))
    }

    pub fn write(&mut self, data: Data, at: Position) -> Result<(), Error> {
        match data {
            Data::Scalar(head, text) => self.scalar(head, &text, at),
            Data::Alias(name) => self.alias(&name, at),
            Data::SequenceStart(head) => self.open(head, Expects::Item),
            Data::MappingStart(head) => self.open(head, Expects::Key),
            Data::CollectionEnd => self.close(),
            Data::DocumentStart { .. } | Data::DocumentEnd { .. } | Data::StreamEnd => Ok(()),
        }
        .map_err(|kind| kind.at(at))
    }

    /// The text, and what aliases have cost so far.
    pub fn finish(mut self, start: Position) -> Result<(String, usize), Error> {
        if self.anchors.excessive {
            return Err(ErrorKind::ExcessiveAliasing.at(start));
        }
        if !self.unfit.is_empty()
            && let Some((_, rest)) = self.out.split_once(UNFIT)
            && let Some(number) = rest.split('"').next().and_then(|n| n.parse::<usize>().ok())
            && let Some(error) = self.unfit.get(number)
        {
            return Err(error.clone());
        }
        if self.out.is_empty() {
            self.out.push_str("null");
        }
        self.out.shrink_to_fit();
        Ok((self.out, self.anchors.alias_bytes))
    }

    fn expects(&self) -> Option<Expects> {
        self.open.last().map(|parent| parent.expects)
    }

    fn scalar(&mut self, mut head: Head, text: &str, at: Position) -> Result<(), ErrorKind> {
        self.anchors.count_node();
        let scalar = Scalar::resolve(text, head.style, head.tag.as_deref())?;
        let is_binary = head.tag.as_deref() == Some("tag:yaml.org,2002:binary");
        let binary = is_binary.then(|| scalar::binary(text)).transpose()?;
        let (start, size) = (self.out.len(), Size { nodes: 1, depth: 0 });
        if let Some(name) = head.anchor.take() {
            self.write_scalar(&scalar, binary.as_deref(), at);
            let json = self.out.split_off(start);
            self.anchors.store(name, Anchored { json, key: Some(scalar.to_key()), size })?;
        }
        match self.open.last_mut() {
            Some(parent) if parent.expects == Expects::Key && head.is_merge_key(text) => {
                parent.expects = Expects::Merge;
            }
            Some(parent) if parent.expects == Expects::Key => self.key(scalar.to_key(), at),
            _ => {
                self.write_scalar(&scalar, binary.as_deref(), at);
                self.value(start, size)?;
            }
        }
        Ok(())
    }

    fn write_scalar(&mut self, scalar: &Scalar<'_>, binary: Option<&[u8]>, at: Position) {
        if let Some(bytes) = binary {
            return json::write_bytes(&mut self.out, bytes);
        }
        match scalar {
            Scalar::Null => self.out.push_str("null"),
            Scalar::Bool(value) => _ = write!(self.out, "{value}"),
            Scalar::Int(value) => _ = write!(self.out, "{value}"),
            Scalar::Float(value) if value.is_finite() => self.out.push_str(&float::json(*value)),
            Scalar::Float(_) => self.write_unfit("JSON has no infinity or NaN", at),
            Scalar::String(text) => json::write_string(&mut self.out, text),
        }
    }

    fn write_unfit(&mut self, why: &'static str, at: Position) {
        _ = write!(self.out, "{UNFIT}{}\"", self.unfit.len());
        self.unfit.push(ErrorKind::Value(why).at(at));
    }

    fn alias(&mut self, name: &str, at: Position) -> Result<(), ErrorKind> {
        self.anchors.count_node();
        let expects = self.expects();
        let anchored = self.anchors.expand(name, self.open.len())?;
        match expects {
            Some(Expects::Key) => {
                let key = anchored.key.clone().ok_or(COLLECTION_AS_KEY)?;
                self.key(key, at);
                Ok(())
            }
            // A list of mappings merges only when it is written in place.
            Some(Expects::Merge) if !anchored.json.starts_with('{') => Err(NOT_MERGEABLE),
            _ => {
                let (start, size) = (self.out.len(), anchored.size);
                self.out.push_str(&anchored.json);
                self.value(start, Size { nodes: size.nodes.saturating_add(1), ..size })
            }
        }
    }

    fn open(&mut self, head: Head, expects: Expects) -> Result<(), ErrorKind> {
        self.anchors.count_node();
        self.limits.check_depth(self.open.len() + 1)?;
        if self.expects() == Some(Expects::Key) {
            return Err(COLLECTION_AS_KEY);
        }
        if let Some(name) = &head.anchor {
            self.anchors.open(name, self.open.len());
        }
        let (start, size) = (self.out.len(), Size { nodes: 1, depth: 1 });
        self.out.push(if expects == Expects::Item { '[' } else { '{' });
        self.open.push(Collection { head, start, size, object: Object::default(), expects });
        Ok(())
    }

    fn close(&mut self) -> Result<(), ErrorKind> {
        let Some(Collection { head, start, size, object, expects }) = self.open.pop() else {
            return Ok(());
        };
        object.sort(&mut self.out);
        if self.out.ends_with(',') {
            self.out.pop();
        }
        self.out.push(if expects == Expects::Item { ']' } else { '}' });
        if let Some(name) = head.anchor.filter(|name| self.anchors.is_open(name, self.open.len())) {
            let json = self.out[start..].to_owned();
            self.anchors.store(name, Anchored { json, key: None, size })?;
        }
        self.value(start, size)
    }

    fn key(&mut self, key: Option<String>, at: Position) {
        if self.open.len() == 1
            && let Some(which) =
                ["apiVersion", "kind"].iter().position(|k| Some(*k) == key.as_deref())
            && self.type_keys[which].len() < 2
        {
            self.type_keys[which].push(at.line);
        }
        let Some(parent) = self.open.last_mut() else { return };
        parent.size.nodes = parent.size.nodes.saturating_add(1);
        parent.expects = if key.is_some() { Expects::Value } else { Expects::Discarded };
        let fits = key.is_some();
        let key = key.unwrap_or_else(|| format!("\0unfit {}", self.unfit.len()));
        parent.object.begin_member(&mut self.out, key);
        if !fits {
            self.write_unfit("a key is null, or an integer of 2^63 or more", at);
        }
    }

    /// Hands the value that was written from `start` on to the collection that holds it.
    fn value(&mut self, start: usize, size: Size) -> Result<(), ErrorKind> {
        let Some(parent) = self.open.last_mut() else { return Ok(()) };
        parent.size.nodes = parent.size.nodes.saturating_add(size.nodes);
        parent.size.depth = parent.size.depth.max(size.depth + 1);
        match parent.expects {
            Expects::Item => {
                self.out.push(',');
                return Ok(());
            }
            Expects::Key | Expects::Value => parent.object.end_member(&mut self.out),
            Expects::Discarded => {
                self.out.truncate(start);
                parent.object.end_member(&mut self.out);
            }
            Expects::Merge => {
                let source = self.out.split_off(start);
                parent.object.merge(&mut self.out, &source)?;
            }
        }
        parent.expects = Expects::Key;
        Ok(())
    }
}
