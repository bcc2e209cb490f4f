//! `configMapGenerator` and `secretGenerator`.

use crate::readers::{Bundle, Reader};
use crate::source::{Span, base_name};
use crate::tree::{Lists, Node};

pub(super) fn apply(reader: &Reader, folder: &str, kustomization: &Node, bundle: &mut Bundle) {
    for (field, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
        for generator in kustomization.get(field).items() {
            let name = generator.get("name");
            let generated = Node::object([
                ("kind", Node::string(kind, name.span.clone())),
                ("metadata.name", name.clone()),
                ("metadata.namespace", generator.get("namespace").clone()),
                ("data", data(reader, folder, generator)),
            ]);
            let is_same =
                |object: &&mut Node| object.kind() == kind && object.name() == name.text();
            match bundle.objects.iter_mut().find(is_same) {
                Some(base) if generator.get("behavior").text() == "merge" => {
                    *base = base.merged(&generated, Lists::Replace);
                }
                Some(base) => *base = generated,
                None => bundle.objects.push(generated),
            }
        }
    }
}

fn data(reader: &Reader, folder: &str, generator: &Node) -> Node {
    let mut pairs: Vec<_> = generator.get("literals").items().iter().filter_map(pair).collect();
    for entry in generator.get("files").items() {
        let (key, path) =
            entry.text().split_once('=').unwrap_or((base_name(entry.text()), entry.text()));
        let content = reader.include(folder, path).map(|file| Node::of_file(&file));
        let content = content.unwrap_or_else(|| Node::unknown(entry.span.clone()));
        pairs.push((Node::string(key, entry.span.clone()), content));
    }
    for entry in generator.get("envs").items().iter().chain(generator.get("env").each()) {
        let Some(file) = reader.include(folder, entry.text()) else {
            return Node::unknown(entry.span.clone());
        };
        let mut start = 0;
        for line in file.text.split_inclusive('\n') {
            let span = Span::new(&file, start..start + line.trim_end().len());
            start += line.len();
            if !line.trim_start().starts_with('#') {
                pairs.extend(pair(&Node::string(line.trim(), span)));
            }
        }
    }
    Node::map(pairs, generator.span.clone())
}

/// Splits `key=value`, dropping one pair of quotes around the value as kustomize does.
fn pair(literal: &Node) -> Option<(Node, Node)> {
    let (key, value) = literal.text().split_once('=')?;
    let is_quoted = |quote| value.len() > 1 && value.starts_with(quote) && value.ends_with(quote);
    let quote = usize::from(is_quoted('"') || is_quoted('\''));
    let value = key.len() + 1 + quote..literal.text().len() - quote;
    Some((literal.slice(0..key.len()), literal.slice(value)))
}
