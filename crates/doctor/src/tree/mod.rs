//! One tree for YAML and HCL, in which every node knows its place in a real file.

mod merge;
mod text;
mod yaml;

use std::rc::Rc;

pub(crate) use merge::Lists;
pub(crate) use text::{Text, TextBuilder, UNKNOWN};
pub(crate) use yaml::Unreadable;

use crate::source::Span;

/// Trees share their parts, so a small input can describe a huge one. Past these bounds a node is
/// unknown, which keeps every walk short and every recursion shallow.
const MAX_WEIGHT: usize = 8 << 20;
const MAX_DEPTH: usize = 96;
const NODE_WEIGHT: usize = 16;

/// A value and its place. Looking into a node that lacks the part gives a null node, and looking
/// into an unknown one gives an unknown one, so lookups chain.
#[derive(Clone)]
pub(crate) struct Node {
    pub value: Value,
    pub span: Span,
    weight: usize,
    depth: usize,
}

#[derive(Clone)]
pub(crate) enum Value {
    Null,
    /// Decided by something that we cannot see, such as a Terraform input.
    Unknown,
    Text(Text),
    List(Rc<[Node]>),
    Map(Rc<[(Node, Node)]>),
}

impl Default for Node {
    fn default() -> Self {
        Self::NULL.clone()
    }
}

impl Node {
    pub const NULL: &'static Self =
        &Self { value: Value::Null, span: Span::NOWHERE, weight: 0, depth: 0 };

    pub fn new(value: Value, span: Span) -> Self {
        let measure = |(weight, depth): (usize, usize), child: &Node| {
            (weight.saturating_add(child.weight), depth.max(child.depth + 1))
        };
        let (weight, depth) = match &value {
            Value::Null | Value::Unknown => (NODE_WEIGHT, 0),
            Value::Text(text) => (NODE_WEIGHT + text.as_str().len(), 0),
            Value::List(items) => items.iter().fold((NODE_WEIGHT, 0), measure),
            Value::Map(pairs) => {
                pairs.iter().flat_map(|(key, value)| [key, value]).fold((NODE_WEIGHT, 0), measure)
            }
        };
        if weight > MAX_WEIGHT || depth > MAX_DEPTH {
            return Self::unknown(span);
        }
        Self { value, span, weight, depth }
    }

    pub fn unknown(span: Span) -> Self {
        Self::new(Value::Unknown, span)
    }

    pub fn string(text: &str, span: Span) -> Self {
        Self::new(Value::Text(Text::new(text, false)), span)
    }

    /// Text that may spell a number or a boolean.
    pub fn plain(text: &str, span: Span) -> Self {
        Self::new(Value::Text(Text::new(text, true)), span)
    }

    pub fn list(items: impl IntoIterator<Item = Node>, span: Span) -> Self {
        Self::new(Value::List(items.into_iter().collect()), span)
    }

    pub fn map(pairs: impl IntoIterator<Item = (Node, Node)>, span: Span) -> Self {
        Self::new(Value::Map(pairs.into_iter().collect()), span)
    }

    /// A mapping that no file spells out. Keys are dotted paths; null values are left out.
    pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Node)>) -> Self {
        let present = fields.into_iter().filter(|(_, value)| !value.is_null());
        present.fold(Self::map([], Span::NOWHERE), |object, (path, value)| object.with(path, value))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    /// Whether it is unknown, or text with a part that a template fills in.
    pub fn is_unknown(&self) -> bool {
        matches!(self.value, Value::Unknown)
            || self.text().contains("{{")
            || self.text().contains(UNKNOWN)
    }

    /// Whether it is text with no interpolation that we could not evaluate.
    pub fn is_literal(&self) -> bool {
        matches!(&self.value, Value::Text(text) if !text.as_str().contains(UNKNOWN))
    }

    pub fn is_true(&self) -> bool {
        matches!(self.text().to_ascii_lowercase().as_str(), "true" | "yes" | "on")
    }

    pub fn is_false(&self) -> bool {
        matches!(self.text().to_ascii_lowercase().as_str(), "false" | "no" | "off")
    }

    /// The text of a scalar; empty for anything else.
    pub fn text(&self) -> &str {
        match &self.value {
            Value::Text(text) => text.as_str(),
            _ => "",
        }
    }

    /// The text, if there is some and all of it is known.
    pub fn known(&self) -> Option<&str> {
        Some(self.text()).filter(|text| !text.is_empty() && !self.is_unknown())
    }

    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    /// The items; a node that is neither a list nor null stands for itself.
    pub fn each(&self) -> &[Node] {
        if self.is_list() || self.is_null() { self.items() } else { std::slice::from_ref(self) }
    }

    pub fn pairs(&self) -> &[(Node, Node)] {
        match &self.value {
            Value::Map(pairs) => pairs,
            _ => &[],
        }
    }

    pub fn entry(&self, key: &str) -> Option<&(Node, Node)> {
        self.pairs().iter().rfind(|(name, _)| name.text() == key)
    }

    pub fn get(&self, key: &str) -> &Node {
        match self.entry(key) {
            Some((_, value)) => value,
            None if self.is_unknown() => self,
            None => Self::NULL,
        }
    }

    /// The value at a dotted path of keys.
    pub fn at(&self, path: &str) -> &Node {
        path.split('.').fold(self, Self::get)
    }

    /// This node, or `other` if this one is null.
    pub fn or<'a>(&'a self, other: &'a Node) -> &'a Node {
        if self.is_null() { other } else { self }
    }

    /// Whether any key or text in the tree holds `word`.
    pub fn mentions(&self, word: &str) -> bool {
        self.text().contains(word)
            || self.items().iter().any(|item| item.mentions(word))
            || self.pairs().iter().any(|(key, value)| key.mentions(word) || value.mentions(word))
    }

    /// A Kubernetes object's kind.
    pub fn kind(&self) -> &str {
        self.get("kind").text()
    }

    /// A Kubernetes object's name.
    pub fn name(&self) -> &str {
        self.at("metadata.name").text()
    }

    /// A Kubernetes object's namespace.
    pub fn namespace(&self) -> Option<&str> {
        self.at("metadata.namespace").known()
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Self::string(text, Span::NOWHERE)
    }
}
