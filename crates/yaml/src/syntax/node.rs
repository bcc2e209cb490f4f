//! The tree, and ways to look into it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::sync::Arc;

use super::Span;

/// A scalar, collection or alias. Clones share their contents.
///
/// The fields hold what was written. The methods look through aliases, and find nothing in a node
/// of the wrong kind. Limits were checked with aliases expanded, so a walk may follow them.
#[derive(Clone, PartialEq)]
pub struct Node {
    /// What it holds.
    pub kind: Kind,
    /// From its anchor or tag, if any, to the end of its last content.
    pub span: Span,
    /// How it is written.
    pub style: Style,
    /// Its tag in full: `!!str` is `tag:yaml.org,2002:str`.
    pub tag: Option<Box<str>>,
    /// The name after `&`.
    pub anchor: Option<Box<str>>,
}

/// What a [`Node`] holds.
#[derive(Clone, PartialEq)]
pub enum Kind {
    /// Text, with escapes and folding applied.
    Scalar(Arc<str>),
    /// Items in order.
    Sequence(Arc<[Node]>),
    /// Pairs in order, duplicates and `<<` included.
    Mapping(Arc<[(Node, Node)]>),
    /// The anchored node that `*name` stands for, which is never an alias itself.
    Alias(Arc<Node>),
}

/// How a [`Node`] is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// A scalar with no quotes, or an alias.
    Plain,
    /// `'text'`.
    SingleQuoted,
    /// `"text"`.
    DoubleQuoted,
    /// A scalar under `|`.
    Literal,
    /// A scalar under `>`.
    Folded,
    /// A collection laid out by indentation.
    Block,
    /// A collection in brackets or braces.
    Flow,
}

impl Node {
    /// The node that an alias stands for; any other node itself.
    pub fn resolved(&self) -> &Node {
        match &self.kind {
            Kind::Alias(target) => target,
            _ => self,
        }
    }

    /// The text of a scalar, whatever type it spells.
    pub fn as_str(&self) -> Option<&str> {
        match &self.resolved().kind {
            Kind::Scalar(text) => Some(text),
            _ => None,
        }
    }

    /// Whether this is a scalar that spells null, as an absent value does.
    pub fn is_null(&self) -> bool {
        let node = self.resolved();
        let typed = match node.tag.as_deref() {
            None => node.style == Style::Plain,
            Some(tag) => tag == "tag:yaml.org,2002:null",
        };
        typed && matches!(node.as_str(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    /// Whether this is a mapping.
    pub fn is_mapping(&self) -> bool {
        matches!(self.resolved().kind, Kind::Mapping(_))
    }

    /// Whether this is a sequence.
    pub fn is_sequence(&self) -> bool {
        matches!(self.resolved().kind, Kind::Sequence(_))
    }

    /// Whether, as a key, this merges other mappings into its own.
    pub fn is_merge_key(&self) -> bool {
        matches!(&self.kind, Kind::Scalar(text) if is_merge_key(text, self.style, self.tag.as_deref()))
    }

    /// The items of a sequence.
    pub fn items(&self) -> &[Node] {
        match &self.resolved().kind {
            Kind::Sequence(items) => items,
            _ => &[],
        }
    }

    /// The pairs of a mapping as written.
    pub fn pairs(&self) -> &[(Node, Node)] {
        match &self.resolved().kind {
            Kind::Mapping(pairs) => pairs,
            _ => &[],
        }
    }

    /// The pairs of a mapping that take effect in Kubernetes tools: `<<` is applied where it
    /// stands, and the last of equal keys wins, in the place of the first.
    pub fn entries(&self) -> Vec<(&Node, &Node)> {
        let mut entries = Vec::new();
        let mut places = HashMap::new();
        self.each_pair(&mut |key, value| match key.as_str().map(|name| places.entry(name)) {
            Some(Entry::Occupied(place)) => entries[*place.get()] = (key, value),
            Some(Entry::Vacant(place)) => {
                place.insert(entries.len());
                entries.push((key, value));
            }
            None => entries.push((key, value)),
        });
        entries
    }

    /// The key and value that [`entries`](Self::entries) has for `name`.
    pub fn entry(&self, name: &str) -> Option<(&Node, &Node)> {
        let mut found = None;
        self.each_pair(&mut |key, value| {
            if key.as_str() == Some(name) {
                found = Some((key, value));
            }
        });
        found
    }

    /// The value that [`entries`](Self::entries) has for `name`.
    pub fn get(&self, name: &str) -> Option<&Node> {
        self.entry(name).map(|(_, value)| value)
    }

    /// The value at a path of keys.
    pub fn at(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(self, |node, name| node.get(name))
    }

    fn each_pair<'a>(&'a self, visit: &mut impl FnMut(&'a Node, &'a Node)) {
        for (key, value) in self.pairs() {
            let sources =
                if value.is_sequence() { value.items() } else { std::slice::from_ref(value) };
            if key.is_merge_key() && sources.iter().all(Node::is_mapping) {
                sources.iter().rev().for_each(|source| source.each_pair(visit));
            } else {
                visit(key, value);
            }
        }
    }
}

/// Shows the shape and place but no text, which may be a secret.
impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {}:{}", self.kind, self.span.start.line, self.span.start.column)
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scalar(_) => "scalar",
            Self::Sequence(_) => "sequence",
            Self::Mapping(_) => "mapping",
            Self::Alias(_) => "alias",
        })
    }
}

pub(super) fn is_merge_key(text: &str, style: Style, tag: Option<&str>) -> bool {
    text == "<<"
        && tag.map_or(style == Style::Plain, |t| t == "!" || t == "tag:yaml.org,2002:merge")
}
