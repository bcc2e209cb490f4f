//! HCL expressions, evaluated without a provider or a state. Whatever needs one is unknown.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use hcl_edit::expr::{
    BinaryOp, BinaryOperator, Expression, ForExpr, ObjectKey, Traversal, TraversalOperator,
    UnaryOperator,
};
use hcl_edit::structure::{Attribute, Body};

use crate::readers::Reader;
use crate::source::{File, Span};
use crate::tree::{Node, Value};

/// Bounds on one module, against cycles and loops that multiply.
const MAX_DEPTH: usize = 96;
const MAX_STEPS: usize = 500_000;

/// The `.tf` files of one folder.
pub(super) struct Module<'a> {
    pub reader: &'a Reader<'a>,
    pub folder: &'a str,
    /// Keyed by reference, such as `local.sidecar` or `var.timeout`.
    definitions: BTreeMap<String, (&'a Rc<File>, &'a Expression)>,
    evaluated: RefCell<BTreeMap<String, Node>>,
    depth: Cell<usize>,
    steps: Cell<usize>,
}

impl<'a> Module<'a> {
    pub fn new(reader: &'a Reader, folder: &'a str, bodies: &'a [(&'a Rc<File>, Body)]) -> Self {
        let mut definitions = BTreeMap::new();
        for (file, body) in bodies {
            for local in body.get_blocks("locals").flat_map(|block| block.body.attributes()) {
                definitions.insert(format!("local.{}", local.key.as_str()), (*file, &local.value));
            }
            for block in body.get_blocks("variable") {
                if let (Some(name), Some(default)) =
                    (block.labels.first(), block.body.get_attribute("default"))
                {
                    let reference = format!("var.{}", name.as_str());
                    definitions.entry(reference).or_insert((*file, &default.value));
                }
            }
            if file.base_name() == "terraform.tfvars" || file.name.ends_with(".auto.tfvars") {
                for input in body.attributes() {
                    definitions.insert(format!("var.{}", input.key.as_str()), (file, &input.value));
                }
            }
        }
        let (evaluated, depth, steps) = Default::default();
        Self { reader, folder, definitions, evaluated, depth, steps }
    }

    pub fn locals(&self) -> Vec<Node> {
        let references = self.definitions.keys().filter(|it| it.starts_with("local."));
        references.filter_map(|reference| self.resolve(reference.clone())).collect()
    }

    fn resolve(&self, reference: String) -> Option<Node> {
        if let Some(value) = self.evaluated.borrow().get(&reference) {
            return Some(value.clone());
        }
        let (file, expression) = self.definitions.get(&reference)?;
        let value = Scope::new(self, file).evaluate(expression);
        self.evaluated.borrow_mut().insert(reference, value.clone());
        Some(value)
    }
}

/// Where an expression stands: its file, and the names that loops and templates have bound.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub module: &'a Module<'a>,
    pub file: Rc<File>,
    pub bound: Node,
}

impl<'a> Scope<'a> {
    pub fn new(module: &'a Module<'a>, file: &Rc<File>) -> Self {
        Self { module, file: Rc::clone(file), bound: Node::default() }
    }

    pub fn span(&self, part: &impl hcl_edit::Span) -> Span {
        Span::new(&self.file, part.span().unwrap_or_default())
    }

    pub fn attribute(&self, body: &Body, name: &str) -> Node {
        body.get_attribute(name).map(|found| self.evaluate(&found.value)).unwrap_or_default()
    }

    /// The objects that `name = [{...}]`, `name {...}` and `dynamic "name" {...}` give.
    pub fn blocks_or_list(&self, body: &Body, name: &str) -> Vec<Node> {
        let mut objects = self.attribute(body, name).each().to_vec();
        objects.extend(body.get_blocks(name).map(|block| self.body(&block.body)));
        let is_named = |label: &hcl_edit::structure::BlockLabel| label.as_str() == name;
        for block in body.get_blocks("dynamic").filter(|block| block.labels.iter().any(is_named)) {
            let iterator =
                block.body.get_attribute("iterator").and_then(|it| it.value.as_variable());
            let Some(elements) = elements(&self.attribute(&block.body, "for_each")) else {
                objects.push(Node::unknown(self.span(block)));
                continue;
            };
            for (key, value) in elements {
                let element = Node::object([("key", key), ("value", value)]);
                let scope = self.binding(iterator.map_or(name, |it| it.as_str()), element);
                objects.extend(block.body.get_blocks("content").map(|it| scope.body(&it.body)));
            }
        }
        objects
    }

    fn body(&self, body: &Body) -> Node {
        let pair = |attribute: &Attribute| {
            let key = Node::string(attribute.key.as_str(), self.span(&attribute.key));
            (key, self.evaluate(&attribute.value))
        };
        Node::map(body.attributes().map(pair), self.span(body))
    }

    fn binding(&self, name: &str, value: Node) -> Self {
        Self { bound: self.bound.with_entry(name.into(), value), ..self.clone() }
    }

    /// One scope for each turn of a `for`.
    pub fn turns(&self, key: Option<&str>, value: &str, over: &Expression) -> Option<Vec<Self>> {
        let turn =
            |(index, item)| self.binding(key.unwrap_or_default(), index).binding(value, item);
        let elements = elements(&self.evaluate(over))?;
        self.module.steps.update(|steps| steps + elements.len());
        Some(elements.into_iter().map(turn).collect())
    }

    pub fn evaluate(&self, expression: &Expression) -> Node {
        let Module { depth, steps, .. } = self.module;
        let span = self.span(expression);
        if depth.get() > MAX_DEPTH || steps.get() > MAX_STEPS {
            return Node::unknown(span);
        }
        steps.update(|steps| steps + 1);
        depth.update(|depth| depth + 1);
        let value = self.value_of(expression, span.clone());
        depth.update(|depth| depth - 1);
        value.unwrap_or_else(|| Node::unknown(span))
    }

    fn value_of(&self, expression: &Expression, span: Span) -> Option<Node> {
        Some(match expression {
            Expression::Null(_) => Node::new(Value::Null, span),
            Expression::Bool(value) => boolean(*value.value(), span),
            Expression::Number(value) => Node::plain(&value.value().to_string(), span),
            Expression::String(text) => Node::string(text, span),
            Expression::Array(items) => Node::list(items.iter().map(|it| self.evaluate(it)), span),
            Expression::Object(pairs) => {
                let key = |key: &ObjectKey| match key {
                    ObjectKey::Ident(name) => Node::string(name.as_str(), self.span(name)),
                    ObjectKey::Expression(expression) => self.evaluate(expression),
                };
                Node::map(pairs.iter().map(|(k, v)| (key(k), self.evaluate(v.expr()))), span)
            }
            Expression::StringTemplate(parts) => self.template(parts.iter(), span),
            Expression::HeredocTemplate(heredoc) => self.template(heredoc.template.iter(), span),
            Expression::Parenthesis(inner) => self.evaluate(inner.inner()),
            Expression::Variable(name) => self.bound.entry(name.as_str())?.1.clone(),
            Expression::Conditional(choice) => match self.condition(&choice.cond_expr)? {
                true => self.evaluate(&choice.true_expr),
                false => self.evaluate(&choice.false_expr),
            },
            Expression::FuncCall(call) => self.call(call, span)?,
            Expression::Traversal(traversal) => self.traverse(traversal, span)?,
            Expression::UnaryOp(operation) => match operation.operator.value() {
                UnaryOperator::Not => boolean(!self.condition(&operation.expr)?, span),
                UnaryOperator::Neg => return None,
            },
            Expression::BinaryOp(operation) => self.operate(operation, span)?,
            Expression::ForExpr(repeat) => self.repeat(repeat, span)?,
        })
    }

    pub fn condition(&self, expression: &Expression) -> Option<bool> {
        self.evaluate(expression).known()?.parse().ok()
    }

    fn traverse(&self, traversal: &Traversal, span: Span) -> Option<Node> {
        let mut steps = traversal.operators.iter().map(|operator| match operator.value() {
            TraversalOperator::GetAttr(name) => Some(name.as_str().to_owned()),
            TraversalOperator::Index(index) => self.evaluate(index).known().map(str::to_owned),
            TraversalOperator::LegacyIndex(index) => Some(index.value().to_string()),
            TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => None,
        });
        let start = match traversal.expr.as_variable().map(|name| name.as_str()) {
            // Files are looked for from the module's folder.
            Some("path") => return Some(Node::string(".", span)),
            Some(root @ ("local" | "var")) => {
                self.module.resolve(format!("{root}.{}", steps.next()??))?
            }
            _ => self.evaluate(&traversal.expr),
        };
        steps.try_fold(start, |node, step| {
            let step = step?;
            let item = step.parse().ok().and_then(|index: usize| node.items().get(index));
            item.or(node.entry(&step).map(|(_, value)| value)).cloned()
        })
    }

    fn operate(&self, operation: &BinaryOp, span: Span) -> Option<Node> {
        let (left, right) =
            (self.evaluate(&operation.lhs_expr), self.evaluate(&operation.rhs_expr));
        let is_scalar = |it: &Node| !it.is_unknown() && !it.is_map() && !it.is_list();
        if !is_scalar(&left) || !is_scalar(&right) {
            return None;
        }
        let equal = left.is_null() == right.is_null() && left.text() == right.text();
        let numbers = left.text().parse::<i64>().ok().zip(right.text().parse::<i64>().ok());
        let number = |result: Option<i64>| Some(Node::plain(&result?.to_string(), span.clone()));
        match operation.operator.value() {
            BinaryOperator::Eq => Some(boolean(equal, span)),
            BinaryOperator::NotEq => Some(boolean(!equal, span)),
            BinaryOperator::And => Some(boolean(left.is_true() && right.is_true(), span)),
            BinaryOperator::Or => Some(boolean(left.is_true() || right.is_true(), span)),
            BinaryOperator::Plus => number(numbers.and_then(|(a, b)| a.checked_add(b))),
            BinaryOperator::Minus => number(numbers.and_then(|(a, b)| a.checked_sub(b))),
            BinaryOperator::Mul => number(numbers.and_then(|(a, b)| a.checked_mul(b))),
            _ => None,
        }
    }

    fn repeat(&self, repeat: &ForExpr, span: Span) -> Option<Node> {
        let intro = &repeat.intro;
        let key = intro.key_var.as_ref().map(|key| key.as_str());
        let mut pairs = Vec::new();
        for scope in self.turns(key, intro.value_var.as_str(), &intro.collection_expr)? {
            if repeat.cond.as_ref().map_or(Some(true), |cond| scope.condition(&cond.expr))? {
                let key = repeat.key_expr.as_ref().map(|key| scope.evaluate(key));
                pairs.push((key.unwrap_or_default(), scope.evaluate(&repeat.value_expr)));
            }
        }
        Some(match repeat.key_expr {
            Some(_) => Node::map(pairs, span),
            None => Node::list(pairs.into_iter().map(|(_, value)| value), span),
        })
    }
}

fn boolean(value: bool, span: Span) -> Node {
    Node::plain(&value.to_string(), span)
}

/// The keys or indexes of a collection, with its values.
fn elements(collection: &Node) -> Option<Vec<(Node, Node)>> {
    let numbered =
        |(index, item): (usize, &Node)| (index.to_string().as_str().into(), item.clone());
    match &collection.value {
        Value::Map(pairs) => Some(pairs.to_vec()),
        Value::List(items) => Some(items.iter().enumerate().map(numbered).collect()),
        _ => None,
    }
}
