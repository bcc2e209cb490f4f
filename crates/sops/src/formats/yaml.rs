//! Between go-yaml's nodes, which carry comments, and SOPS' tree, where comments are entries.
//!
//! The map that a comment lands in decides the path that it was encrypted for, so this follows SOPS closely.

use std::collections::HashSet;

use outrigger_yaml::v3::{self, Comments, Fidelity, Kind, Node, Scalar};
use outrigger_yaml::{ErrorKind, Limits};

use crate::tree::{Branch, Comment, Entry, Value};
use crate::{Error, Printing};

pub fn read(bytes: &[u8], limits: &Limits) -> Result<Vec<Branch>, Error> {
    let documents = v3::read(bytes, limits).map_err(|error| match error.kind() {
        ErrorKind::TooDeep { limit: v3::MAX_DEPTH } => Error::TooDeep(v3::MAX_DEPTH),
        kind if kind.is_limit() => Error::Limit(error),
        kind => Error::malformed(format!("it is not valid YAML: line {}: {kind}", error.line())),
    })?;
    let document = |(index, document): (usize, &v3::Document)| {
        let mut root = &document.root;
        while let Kind::Alias(target) = &root.kind {
            root = target;
        }
        // SOPS looks for repeated keys in the first document only.
        let reader = Reader { unique_keys: index == 0 };
        let entries = match &root.kind {
            Kind::Mapping(pairs) => reader.map(pairs)?,
            Kind::Scalar(Scalar::Null) => Vec::new(),
            _ => return Err(Error::malformed(format!("its document {} is not a map", index + 1))),
        };
        let entries = surround(entries, &root.comments, Entry::Comment);
        Ok(surround(entries, &document.comments, Entry::Comment))
    };
    documents.iter().enumerate().map(document).collect()
}

fn lines(comment: &str, inline: bool) -> impl Iterator<Item = Comment> {
    let texts = comment.split('\n').filter_map(|line| line.strip_prefix('#'));
    texts.map(move |text| Comment { text: text.into(), inline })
}

/// Puts a collection's own comments inside it.
fn surround<T>(members: Vec<T>, comments: &Comments, wrap: fn(Comment) -> T) -> Vec<T> {
    let before = lines(&comments.head, false).chain(lines(&comments.line, false));
    before.map(wrap).chain(members).chain(lines(&comments.foot, false).map(wrap)).collect()
}

struct Reader {
    unique_keys: bool,
}

impl Reader {
    /// `outside` says that the caller has placed the node's comments.
    fn value(&self, node: &Node, outside: bool) -> Result<Value, Error> {
        let none = Comments::default();
        let comments = if outside { &none } else { &node.comments };
        Ok(match &node.kind {
            Kind::Scalar(scalar) => Value::Scalar(scalar.clone()),
            Kind::Alias(target) => self.value(target, false)?,
            Kind::Mapping(pairs) => {
                Value::Map(surround(self.map(pairs)?, comments, Entry::Comment))
            }
            Kind::Sequence(nodes) => {
                let mut items = Vec::new();
                for node in nodes {
                    let Comments { head, line, foot } = &node.comments;
                    items.extend(lines(head, false).chain(lines(line, true)).map(Value::Comment));
                    items.push(self.value(node, true)?);
                    items.extend(lines(foot, false).map(Value::Comment));
                }
                Value::List(surround(items, comments, Value::Comment))
            }
        })
    }

    fn map(&self, pairs: &[(Node, Node)]) -> Result<Branch, Error> {
        let mut entries = Vec::new();
        let mut seen = HashSet::new();
        for (key, value) in pairs {
            let name = key_name(key)
                .ok_or_else(|| Error::malformed("it has a key that is not a string"))?;
            if self.unique_keys && !seen.insert(name) {
                return Err(Error::malformed(format!("it has the key {name:?} twice in one map")));
            }
            let outside = matches!(value.kind, Kind::Scalar(_) | Kind::Alias(_));
            let none = Comments::default();
            let (of_key, of_value) = (&key.comments, if outside { &value.comments } else { &none });

            let above = [&of_key.head, &of_key.line, &of_value.head]
                .into_iter()
                .flat_map(|text| lines(text, false));
            entries.extend(above.chain(lines(&of_value.line, true)).map(Entry::Comment));
            entries.push(Entry::Pair(name.to_owned(), self.value(value, outside)?));
            entries.extend(
                lines(&of_value.foot, false).chain(lines(&of_key.foot, false)).map(Entry::Comment),
            );
        }
        Ok(entries)
    }
}

fn key_name(key: &Node) -> Option<&str> {
    match &key.kind {
        Kind::Scalar(Scalar::Text(name)) => str::from_utf8(name).ok(),
        Kind::Alias(target) => key_name(target),
        _ => None,
    }
}

pub fn print(documents: Vec<Branch>, printing: Printing) -> Vec<u8> {
    let roots: Vec<Node> =
        documents.into_iter().map(|entries| node(Value::Map(entries), printing)).collect();
    let fidelity =
        if printing == Printing::Sops { Fidelity::SameBytes } else { Fidelity::SameValues };
    v3::write(&roots, fidelity).into_bytes()
}

/// The comments seen since a collection's last member.
#[derive(Default)]
struct Gathered {
    above: String,
    inline: String,
}

impl Gathered {
    fn add(&mut self, comment: &Comment, printing: Printing) {
        let inline = comment.inline && printing != Printing::Ksops;
        let text = format!("#{}", String::from_utf8_lossy(&comment.text));
        append(if inline { &mut self.inline } else { &mut self.above }, &text);
    }

    /// What stands above the first member goes to the collection, as `first_head`.
    fn place_above(&mut self, member: &mut Node, first_head: Option<&mut String>) {
        let mut above = std::mem::take(&mut self.above);
        let head = first_head.unwrap_or(&mut member.comments.head);
        append(&mut above, head);
        *head = above;
    }

    fn place_inline(&mut self, value: &mut Node) {
        append(&mut value.comments.line, &std::mem::take(&mut self.inline));
    }

    fn place_rest(mut self, last: Option<&mut Node>, first_head: &mut String) {
        append(&mut self.above, &self.inline);
        append(last.map_or(first_head, |last| &mut last.comments.foot), &self.above);
    }
}

fn append(comment: &mut String, more: &str) {
    if !comment.is_empty() && !more.is_empty() {
        comment.push('\n');
    }
    comment.push_str(more);
}

fn node(value: Value, printing: Printing) -> Node {
    let mut head = String::new();
    let mut gathered = Gathered::default();
    let kind = match value {
        Value::Scalar(scalar) => Kind::Scalar(scalar),
        // Lists take theirs out below.
        Value::Comment(_) => Kind::Scalar(Scalar::Null),
        Value::List(items) => {
            let mut nodes = Vec::new();
            for item in items {
                if let Value::Comment(comment) = item {
                    gathered.add(&comment, printing);
                    continue;
                }
                let mut item = node(item, printing);
                gathered.place_above(&mut item, nodes.is_empty().then_some(&mut head));
                gathered.place_inline(&mut item);
                nodes.push(item);
            }
            gathered.place_rest(nodes.last_mut(), &mut head);
            Kind::Sequence(nodes)
        }
        Value::Map(entries) => {
            let mut pairs = Vec::new();
            for entry in entries {
                match entry {
                    Entry::Comment(comment) => gathered.add(&comment, printing),
                    Entry::Pair(key, value) => {
                        let (mut key, mut value) =
                            (node(Value::text(key), printing), node(value, printing));
                        gathered.place_above(&mut key, pairs.is_empty().then_some(&mut head));
                        gathered.place_inline(&mut value);
                        pairs.push((key, value));
                    }
                }
            }
            gathered.place_rest(pairs.last_mut().map(|(key, _)| key), &mut head);
            Kind::Mapping(pairs)
        }
    };
    Node { kind, comments: Comments { head, ..Comments::default() } }
}
