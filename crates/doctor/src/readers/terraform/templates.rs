//! Quoted templates, heredocs and template files.

use hcl_edit::template::{Directive, Element};

use super::evaluate::Scope;
use crate::source::Span;
use crate::tree::{Node, TextBuilder, UNKNOWN};

impl Scope<'_> {
    pub fn template<'t>(&self, parts: impl Iterator<Item = &'t Element>, span: Span) -> Node {
        let parts: Vec<_> = parts.collect();
        // As in Terraform, `"${x}"` is `x` itself, of whatever type.
        if let [Element::Interpolation(only)] = parts.as_slice() {
            return self.evaluate(&only.expr);
        }
        let mut text = TextBuilder::default();
        match self.write(parts, &mut text) {
            Some(()) => text.finish(span),
            None => Node::unknown(span),
        }
    }

    /// Fails if a directive is undecided, since the text could then have any shape.
    fn write<'t>(
        &self,
        parts: impl IntoIterator<Item = &'t Element>,
        text: &mut TextBuilder,
    ) -> Option<()> {
        for part in parts {
            match part {
                Element::Literal(literal) => {
                    text.push(self.stripped(literal, &self.span(literal)), &self.span(literal));
                }
                Element::Interpolation(hole) => match self.evaluate(&hole.expr) {
                    value if value.is_null() => text.push(UNKNOWN, &value.span),
                    value => text.push_node(&value),
                },
                Element::Directive(directive) => self.direct(directive, text)?,
            }
        }
        Some(())
    }

    /// `~}` takes the blanks after it up to the end of the line, and `%{~` those before it.
    fn stripped<'t>(&self, mut literal: &'t str, span: &Span) -> &'t str {
        let before = self.file.text.get(..span.range.start).unwrap_or_default();
        let after = self.file.text.get(span.range.end..).unwrap_or_default();
        if before.ends_with("~}") {
            literal = literal.trim_start_matches([' ', '\t', '\r']);
            literal = literal.strip_prefix('\n').unwrap_or(literal);
        }
        if after.starts_with("%{~") || after.starts_with("${~") {
            literal = literal.trim_end_matches([' ', '\t']);
        }
        literal
    }

    fn direct(&self, directive: &Directive, text: &mut TextBuilder) -> Option<()> {
        match directive {
            Directive::If(choice) => match &choice.else_expr {
                _ if self.condition(&choice.if_expr.cond_expr)? => {
                    self.write(choice.if_expr.template.iter(), text)
                }
                Some(otherwise) => self.write(otherwise.template.iter(), text),
                None => Some(()),
            },
            Directive::For(repeat) => {
                let repeat = &repeat.for_expr;
                let key = repeat.key_var.as_ref().map(|key| key.as_str());
                let turns = self.turns(key, repeat.value_var.as_str(), &repeat.collection_expr)?;
                turns.iter().try_for_each(|scope| scope.write(repeat.template.iter(), text))
            }
        }
    }
}
