//! The functions with which people build values. Any other gives an unknown value.

use hcl_edit::expr::FuncCall;

use super::evaluate::Scope;
use super::unreadable;
use crate::source::Span;
use crate::tree::{Node, TextBuilder};

/// No YAML is indented further.
const MAX_INDENT: usize = 200;

impl Scope<'_> {
    pub fn call(&self, call: &FuncCall, span: Span) -> Option<Node> {
        let mut arguments: Vec<_> = call.args.iter().map(|it| self.evaluate(it)).collect();
        if call.args.expand_final() {
            let last = arguments.pop()?;
            arguments.extend_from_slice(last.each());
        }
        let (reader, folder) = (self.module.reader, self.module.folder);
        let items = || arguments.iter().flat_map(Node::each);
        match (call.name.name.as_str(), arguments.as_slice()) {
            // An encoded tree stays a tree, which is what every reader wants of the text.
            (
                "yamlencode" | "jsonencode" | "tostring" | "tonumber" | "tobool" | "tolist"
                | "tomap" | "toset" | "sensitive" | "nonsensitive" | "abspath" | "chomp"
                | "trimspace",
                [value],
            ) => Some(value.clone()),
            ("yamldecode" | "jsondecode", [text]) => text.documents().ok()?.into_iter().next(),
            ("file", [path]) => Some(Node::of_file(&reader.include(folder, path.known()?)?)),
            ("templatefile", [path, variables]) => self.template_file(path.known()?, variables),
            ("concat", _) => Some(Node::list(items().cloned(), span)),
            ("flatten", _) => Some(Node::list(items().flat_map(Node::each).cloned(), span)),
            ("compact", _) => {
                let is_kept = |it: &&Node| it.is_map() || it.is_unknown() || it.known().is_some();
                Some(Node::list(items().filter(is_kept).cloned(), span))
            }
            ("merge", _) if !arguments.iter().any(Node::is_unknown) => {
                let pairs = arguments.iter().flat_map(Node::pairs).cloned();
                Some(
                    pairs.fold(Node::map([], span), |map, (key, value)| map.with_entry(key, value)),
                )
            }
            ("try" | "coalesce", _) => arguments.iter().find(|it| !it.is_null()).cloned(),
            ("lookup", [map, key, rest @ ..]) => {
                Some(map.get(key.known()?).or(rest.first().unwrap_or(Node::NULL)).clone())
            }
            ("join", [separator, list]) => Some(join(separator, list.each(), span)),
            ("format", [pattern, values @ ..]) => format(pattern, values, span),
            ("indent", [width, text]) => {
                let width = width.text().parse().ok().filter(|width| *width <= MAX_INDENT)?;
                let margin = format!("\n{}", " ".repeat(width));
                Some(match text.text() {
                    "" => text.clone(),
                    lines => Node::string(&lines.replace('\n', &margin), text.span.clone()),
                })
            }
            _ => None,
        }
    }

    fn template_file(&self, path: &str, variables: &Node) -> Option<Node> {
        let reader = self.module.reader;
        let file = reader.include(self.module.folder, path)?;
        let report = |error| {
            if super::relevance::must_parse(&file) {
                reader.unreadable.borrow_mut().push(unreadable(&file, &error));
            }
        };
        let template = hcl_edit::parser::parse_template(&file.text).map_err(report).ok()?;
        let scope = Scope { bound: variables.clone(), ..Scope::new(self.module, &file) };
        Some(scope.template(template.iter(), Span::new(&file, 0..file.text.len())))
    }
}

fn join(separator: &Node, items: &[Node], span: Span) -> Node {
    let mut text = TextBuilder::default();
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            text.push_node(separator);
        }
        text.push_node(item);
    }
    text.finish(span)
}

fn format(pattern: &Node, values: &[Node], span: Span) -> Option<Node> {
    let mut parts = pattern.known()?.split('%');
    let mut text = TextBuilder::default();
    text.push(parts.next()?, &pattern.span);
    for (part, value) in parts.zip(values) {
        text.push_node(value);
        text.push(part.strip_prefix(['s', 'd', 'v'])?, &pattern.span);
    }
    Some(text.finish(span))
}
