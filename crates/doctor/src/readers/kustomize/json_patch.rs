//! JSON patches (RFC 6902), made lenient: the object may be a stock one that we see little of.

use crate::tree::Node;

const MAX_STEPS: usize = 32;

pub(super) fn apply(object: &Node, operations: &Node) -> Node {
    operations.items().iter().fold(object.clone(), |object, operation| {
        let path = operation.get("path");
        let steps = steps(path);
        let moved = || self::steps(operation.get("from")).iter().fold(&object, |n, s| child(n, s));
        let (value, inserts) = match operation.get("op").text() {
            _ if steps.len() > MAX_STEPS => return object,
            "add" => (operation.get("value"), true),
            "replace" => (operation.get("value"), false),
            "remove" => (Node::NULL, false),
            "copy" | "move" => (moved(), true),
            _ => return object,
        };
        Edit { path, value, inserts }.at(&object, &steps)
    })
}

fn steps(pointer: &Node) -> Vec<String> {
    pointer.text().split('/').skip(1).map(|s| s.replace("~1", "/").replace("~0", "~")).collect()
}

fn child<'a>(node: &'a Node, step: &str) -> &'a Node {
    step.parse().ok().and_then(|index: usize| node.items().get(index)).unwrap_or(node.get(step))
}

struct Edit<'a> {
    path: &'a Node,
    /// Null to remove.
    value: &'a Node,
    inserts: bool,
}

impl Edit<'_> {
    fn at(&self, node: &Node, steps: &[String]) -> Node {
        let [step, rest @ ..] = steps else { return self.value.clone() };
        let index = if step == "-" { Some(usize::MAX) } else { step.parse().ok() };
        let Some(index) = index.filter(|_| !node.is_map()) else {
            let key = Node::string(step, self.path.span.clone());
            return node.with_entry(key, self.at(node.get(step), rest));
        };
        let mut items = node.items().to_vec();
        let index = index.min(items.len());
        let replaces = index < items.len() && !(self.inserts && rest.is_empty());
        let old = if replaces { items.remove(index) } else { Node::default() };
        let new = self.at(&old, rest);
        if !new.is_null() {
            items.insert(index, new);
        }
        Node::list(items, node.span.clone())
    }
}
