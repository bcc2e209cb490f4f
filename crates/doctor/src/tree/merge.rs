//! Changed copies of a tree: one value set, or another tree laid over it.

use super::{Node, Value};

/// What a list in the upper tree does to the one below.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lists {
    /// Replaces it, as in Helm values and in a patch of a custom resource.
    Replace,
    /// Merges with it item by item, as in a strategic-merge patch.
    Strategic,
}

impl Node {
    /// A copy with `value` at a dotted path of keys.
    pub fn with(&self, path: &str, value: Node) -> Node {
        match path.split_once('.') {
            Some((key, rest)) => self.with_entry(key.into(), self.get(key).with(rest, value)),
            None => self.with_entry(path.into(), value),
        }
    }

    /// A copy with one key set, or removed if `value` is null.
    pub fn with_entry(&self, key: Node, value: Node) -> Node {
        let mut pairs = self.pairs().to_vec();
        set(&mut pairs, key, value);
        Node::map(pairs, self.span.clone())
    }

    /// This tree with `upper` laid over it.
    pub fn merged(&self, upper: &Node, lists: Lists) -> Node {
        if !self.is_map() || !upper.is_map() || upper.get("$patch").text() == "replace" {
            return upper.clone();
        }
        let mut pairs = self.pairs().to_vec();
        for (key, value) in upper.pairs() {
            let lower = self.get(key.text());
            let merged = match merge_key(key.text()) {
                Some(by) if lists == Lists::Strategic && value.is_list() => {
                    merge_items(lower.items(), value, by)
                }
                _ => lower.merged(value, lists),
            };
            set(&mut pairs, key.clone(), merged);
        }
        Node::map(pairs, self.span.or(&upper.span))
    }

    /// Whether both trees set the same thing, to different values.
    pub fn conflicts_with(&self, other: &Node) -> bool {
        match (&self.value, &other.value) {
            (Value::Null, _) | (_, Value::Null) => false,
            (Value::Map(pairs), Value::Map(_)) => {
                pairs.iter().any(|(key, value)| value.conflicts_with(other.get(key.text())))
            }
            (Value::Text(_), Value::Text(_)) => self.text() != other.text(),
            _ => true,
        }
    }
}

fn set(pairs: &mut Vec<(Node, Node)>, key: Node, value: Node) {
    match pairs.iter_mut().find(|(name, _)| name.text() == key.text()) {
        _ if value.is_null() => pairs.retain(|(name, _)| name.text() != key.text()),
        Some((name, old)) => {
            name.span = key.span.or(&name.span);
            *old = value;
        }
        None => pairs.push((key, value)),
    }
}

/// The field that identifies an item, for the lists of a pod that we read.
fn merge_key(list: &str) -> Option<&'static str> {
    match list {
        "containers" | "initContainers" | "volumes" | "env" => Some("name"),
        "volumeMounts" => Some("mountPath"),
        _ => None,
    }
}

/// The patch's items come first, as in kustomize; a later JSON patch counts on that order.
fn merge_items(lower: &[Node], upper: &Node, by: &str) -> Node {
    let same = |a: &Node, b: &Node| a.get(by).text() == b.get(by).text();
    let replaces = |item: &Node| item.get("$patch").text() == "replace" && item.get(by).is_null();
    let lower = if upper.items().iter().any(replaces) { &[] } else { lower };
    let patched = (upper.items().iter())
        .filter(|item| item.get("$patch").text() != "delete" && !replaces(item))
        .map(|item| match lower.iter().find(|old| same(old, item)) {
            Some(old) => old.merged(item, Lists::Strategic),
            None => item.clone(),
        });
    let kept = lower.iter().filter(|old| !upper.items().iter().any(|item| same(old, item)));
    Node::list(patched.chain(kept.cloned()), upper.span.clone())
}
