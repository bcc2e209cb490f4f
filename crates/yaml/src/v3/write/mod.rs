//! go-yaml v3's block layout, with an indent of four.

mod style;

use std::mem::take;

use self::style::{Spelling, Style, double_quoted};
use super::{Kind, Node, Scalar, is_break};

const INDENT: usize = 4;

/// What to do with the two kinds of multi-line text that SOPS prints as another value: text that
/// starts with a tab, and text in a list that starts with a space or a line break.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fidelity {
    /// Print what SOPS prints: `null` for the first, a block with a wrong indent for the second.
    SameBytes,
    /// Print them double-quoted, so that they read back unchanged.
    SameValues,
}

/// Prints one document for each root. Aliases are written out in full; comments at the end of a
/// key's line are not supported, as SOPS sets none.
pub fn write(roots: &[Node], fidelity: Fidelity) -> String {
    let mut writer = Writer {
        fidelity,
        out: String::new(),
        column: 0,
        after_space: true,
        only_indented: true,
        indent: None,
        gap_at: None,
        waiting: Waiting::default(),
    };
    for (index, root) in roots.iter().enumerate() {
        if index > 0 {
            writer.word("---");
            writer.start_line();
        }
        writer.meet(root);
        writer.comments_above();
        writer.node(root, false);
        writer.gap_at = Some(0);
        writer.foot_comment();
        writer.gap_at = None;
        writer.start_line();
    }
    writer.out
}

/// Comments met and not yet printed. go-yaml prints each at its next chance, which may belong to a
/// later node, and a newer one of the same kind replaces it.
#[derive(Default)]
struct Waiting<'a> {
    head: &'a str,
    line: &'a str,
    foot: &'a str,
    /// The foot comment of a key, held back until its value is out.
    tail: &'a str,
    /// A line comment that was still waiting when a key began.
    key_line: &'a str,
}

fn replace<'a>(waiting: &mut &'a str, comment: &'a str) {
    if !comment.is_empty() {
        *waiting = comment;
    }
}

struct Writer<'a> {
    fidelity: Fidelity,
    out: String,
    /// Exact only while `only_indented` holds; no line is ever wrapped.
    column: usize,
    after_space: bool,
    /// The line holds nothing yet but spaces, `-`, `?` and `:`.
    only_indented: bool,
    indent: Option<usize>,
    /// A foot comment was printed at this indent, so the next line there follows an empty one.
    gap_at: Option<usize>,
    waiting: Waiting<'a>,
}

impl<'a> Writer<'a> {
    /// Takes up the comments that are known when a node starts.
    fn meet(&mut self, node: &'a Node) {
        replace(&mut self.waiting.head, &node.comments.head);
        if matches!(node.kind, Kind::Scalar(_)) {
            self.leave(node);
        }
    }

    fn leave(&mut self, node: &'a Node) {
        replace(&mut self.waiting.line, &node.comments.line);
        replace(&mut self.waiting.foot, &node.comments.foot);
    }

    fn node(&mut self, node: &'a Node, in_list: bool) {
        if let Kind::Scalar(scalar) = &node.kind {
            self.scalar(scalar, in_list);
        }
        self.comments_after();
        match &node.kind {
            Kind::Scalar(_) => {}
            Kind::Alias(target) => self.node(target, in_list),
            Kind::Sequence(items) if items.is_empty() => self.empty(node, in_list),
            Kind::Mapping(entries) if entries.is_empty() => self.empty(node, in_list),
            Kind::Sequence(items) => {
                self.nested(in_list, |writer| items.iter().for_each(|item| writer.item(item)));
                self.leave(node);
            }
            Kind::Mapping(entries) => {
                self.nested(in_list, |writer| {
                    entries.iter().for_each(|(key, value)| writer.entry(key, value));
                    writer.comments_above();
                });
                self.leave(node);
            }
        }
    }

    fn empty(&mut self, node: &'a Node, in_list: bool) {
        self.leave(node);
        if matches!(node.kind, Kind::Mapping(_)) {
            self.word("{");
            self.after_space = true;
            self.nested_scalar(in_list, Self::comments_above);
            self.put("}");
        } else {
            self.word("[]");
        }
        self.comments_after();
    }

    fn item(&mut self, item: &'a Node) {
        self.meet(item);
        self.comments_above();
        self.indicator("-");
        self.node(item, true);
    }

    fn entry(&mut self, key: &'a Node, value: &'a Node) {
        replace(&mut self.waiting.head, &key.comments.head);
        self.comments_above();
        let waiting_line = take(&mut self.waiting.line);
        replace(&mut self.waiting.key_line, waiting_line);
        match &key.kind {
            Kind::Scalar(scalar) if Spelling::of(scalar).is_simple_key() => {
                self.start_line();
                self.scalar(scalar, false);
                self.put(":");
            }
            kind => {
                self.indicator("?");
                match kind {
                    Kind::Scalar(scalar) => self.scalar(scalar, false),
                    _ => self.node(key, false),
                }
                self.indicator(":");
            }
        }

        self.meet(value);
        if !matches!(value.kind, Kind::Scalar(_)) {
            let comment = take(&mut self.waiting.key_line);
            // Before `{}` or `[]` the comment would put the value at the start of the next line.
            if self.fidelity == Fidelity::SameBytes {
                self.line_comment(comment);
            }
        } else if self.waiting.line.is_empty() {
            self.waiting.line = take(&mut self.waiting.key_line);
        }
        self.node(value, false);
        replace(&mut self.waiting.tail, &key.comments.foot);
    }

    fn scalar(&mut self, scalar: &Scalar, in_list: bool) {
        let Spelling { tag, text, mut style } = Spelling::of(scalar);
        let needs_indent_hint = text.starts_with(|c| c == ' ' || is_break(c));
        if style == Style::Literal {
            // SOPS reads each scalar back as it prints, and keeps a null where that fails.
            let is_lost = text.starts_with('\t');
            // The hint always says four, whatever the step is.
            let is_shifted =
                needs_indent_hint && self.deeper(in_list) != self.indent.unwrap_or(0) + INDENT;
            match self.fidelity {
                Fidelity::SameBytes if is_lost => return self.word("null"),
                Fidelity::SameValues if is_lost || is_shifted => style = Style::DoubleQuoted,
                _ => {}
            }
        }
        if !tag.is_empty() {
            self.word(tag);
        }
        match style {
            Style::Plain => self.word(&text),
            Style::DoubleQuoted => self.word(&double_quoted(&text)),
            Style::SingleQuoted => self.nested_scalar(in_list, |writer| {
                writer.word("'");
                writer.lines(&text.replace('\'', "''"), false, "");
                writer.put("'");
            }),
            Style::Literal => {
                self.nested_scalar(in_list, |writer| writer.literal(&text, needs_indent_hint))
            }
        }
    }

    fn literal(&mut self, text: &str, needs_indent_hint: bool) {
        self.word(if needs_indent_hint { "|4" } else { "|" });
        match text.strip_suffix(is_break) {
            None => self.put("-"),
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => self.put("+"),
            Some(_) => {}
        }
        match take(&mut self.waiting.line) {
            "" => self.line_break('\n'),
            comment => self.line_comment(comment),
        }
        self.after_space = true;
        self.lines(text, true, "");
    }

    /// Prints text with each line indented, and starting with `marker` unless it starts with `#`.
    fn lines(&mut self, text: &str, mut on_new_line: bool, marker: &str) {
        for piece in text.split_inclusive(is_break) {
            let line = piece.trim_end_matches(is_break);
            if !line.is_empty() {
                if on_new_line {
                    self.start_line();
                }
                if !line.starts_with('#') {
                    self.out.push_str(marker);
                }
                // Whether a space came last is left as it was, as in go-yaml.
                let after_space = self.after_space;
                self.put(line);
                self.after_space = after_space;
            }
            if let Some(end) = piece.chars().next_back().filter(|c| is_break(*c)) {
                self.line_break(end);
                on_new_line = true;
            }
        }
    }

    fn deeper(&self, in_list: bool) -> usize {
        match self.indent {
            None => 0,
            Some(indent) if in_list => indent + 2,
            Some(indent) => (indent / INDENT + 1) * INDENT,
        }
    }

    fn nested(&mut self, in_list: bool, print: impl FnOnce(&mut Self)) {
        self.indented(self.deeper(in_list), print);
    }

    fn nested_scalar(&mut self, in_list: bool, print: impl FnOnce(&mut Self)) {
        self.indented(self.indent.map_or(INDENT, |_| self.deeper(in_list)), print);
    }

    fn indented(&mut self, indent: usize, print: impl FnOnce(&mut Self)) {
        let outer = self.indent.replace(indent);
        print(self);
        self.indent = outer;
    }

    fn comments_above(&mut self) {
        let tail = take(&mut self.waiting.tail);
        self.comment_below(tail);
        let head = take(&mut self.waiting.head);
        if !head.is_empty() {
            self.start_line();
            self.comment(head);
        }
    }

    fn comments_after(&mut self) {
        let comment = take(&mut self.waiting.line);
        self.line_comment(comment);
        self.foot_comment();
    }

    fn foot_comment(&mut self) {
        let comment = take(&mut self.waiting.foot);
        self.comment_below(comment);
    }

    fn comment_below(&mut self, comment: &str) {
        if !comment.is_empty() {
            self.start_line();
            self.comment(comment);
            self.gap_at = Some(self.indent.unwrap_or(0));
        }
    }

    fn line_comment(&mut self, comment: &str) {
        if !comment.is_empty() {
            self.word("");
            self.comment(comment);
        }
    }

    fn comment(&mut self, comment: &str) {
        self.lines(comment, false, "# ");
        if !comment.ends_with(is_break) {
            self.line_break('\n');
        }
        self.after_space = true;
    }

    /// Moves to the current indent, on a new line unless this one is still free.
    fn start_line(&mut self) {
        let indent = self.indent.unwrap_or(0);
        if !self.only_indented
            || self.column > indent
            || (self.column == indent && !self.after_space)
        {
            self.line_break('\n');
        }
        if self.gap_at.take() == Some(indent) {
            self.line_break('\n');
        }
        self.out.extend(std::iter::repeat_n(' ', indent - self.column));
        self.column = indent;
        self.after_space = true;
    }

    fn indicator(&mut self, sign: &str) {
        self.start_line();
        self.put(sign);
        self.only_indented = true;
    }

    fn word(&mut self, text: &str) {
        if !self.after_space {
            self.put(" ");
        }
        self.put(text);
    }

    fn put(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.len();
        self.after_space = false;
        self.only_indented = false;
    }

    fn line_break(&mut self, end: char) {
        self.out.push(end);
        self.column = 0;
        self.only_indented = true;
    }
}
