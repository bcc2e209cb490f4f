//! Anchored values, and the bounds on repeating them.

use std::collections::HashMap;

use crate::{ErrorKind, Limits};

/// What a finished node amounts to, aliases expanded.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub nodes: usize,
    pub depth: usize,
}

pub(super) struct Anchored {
    pub json: String,
    /// For a scalar, the key that it makes, if it can make one.
    pub key: Option<Option<String>>,
    pub size: Size,
}

enum Anchor {
    /// Its collection is still open, at this depth.
    Open(usize),
    Complete(Anchored),
}

pub(super) struct Anchors<'a> {
    limits: &'a Limits,
    by_name: HashMap<String, Anchor>,
    /// What aliases have added, in this document and those above it.
    pub alias_bytes: usize,
    /// Anchors inside anchors are stored many times over, so they are bounded as aliases are,
    /// beyond what the document's own size explains.
    stored_bytes: usize,
    document_bytes: usize,
    nodes: usize,
    aliased_nodes: usize,
    /// Whether go-yaml would have given up by now.
    pub excessive: bool,
}

impl<'a> Anchors<'a> {
    pub fn new(limits: &'a Limits, alias_bytes: usize, document_bytes: usize) -> Self {
        Self {
            limits,
            by_name: HashMap::new(),
            alias_bytes,
            stored_bytes: 0,
            document_bytes,
            nodes: 1,
            aliased_nodes: 0,
            excessive: false,
        }
    }

    pub fn count_node(&mut self) {
        self.nodes += 1;
    }

    pub fn open(&mut self, name: &str, depth: usize) {
        self.by_name.insert(name.to_owned(), Anchor::Open(depth));
    }

    /// Whether no node inside the collection at `depth` has taken its name.
    pub fn is_open(&self, name: &str, depth: usize) -> bool {
        matches!(self.by_name.get(name), Some(Anchor::Open(at)) if *at == depth)
    }

    pub fn store(&mut self, name: String, value: Anchored) -> Result<(), ErrorKind> {
        self.stored_bytes += value.json.len();
        let explained = self.document_bytes.saturating_mul(2) + self.alias_bytes;
        self.limits.check_alias_bytes(self.stored_bytes.saturating_sub(explained))?;
        self.by_name.insert(name, Anchor::Complete(value));
        Ok(())
    }

    /// The value for an alias inside `depth` collections.
    pub fn expand(&mut self, name: &str, depth: usize) -> Result<&Anchored, ErrorKind> {
        let value = match self.by_name.get(name) {
            None => return Err(ErrorKind::UNKNOWN_ANCHOR),
            Some(Anchor::Open(_)) => return Err(ErrorKind::CIRCULAR_ANCHOR),
            Some(Anchor::Complete(value)) => value,
        };
        self.alias_bytes = self.alias_bytes.saturating_add(value.json.len());
        self.limits.check_alias_bytes(self.alias_bytes)?;
        self.limits.check_depth(depth + value.size.depth)?;
        self.nodes = self.nodes.saturating_add(value.size.nodes).min(usize::MAX / 2);
        self.aliased_nodes = self.aliased_nodes.saturating_add(value.size.nodes);
        self.excessive |= is_excessive(self.aliased_nodes, self.nodes);
        Ok(value)
    }
}

/// go-yaml lets aliases make 99% of a small document, falling to 10% of a huge one.
fn is_excessive(aliased: usize, nodes: usize) -> bool {
    let hugeness = ((nodes as f64 - 400_000.0) / 3_600_000.0).clamp(0.0, 1.0);
    aliased > 100 && nodes > 1000 && aliased as f64 / nodes as f64 > 0.99 - 0.89 * hugeness
}
