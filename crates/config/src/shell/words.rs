//! Quotes and expansions: how characters become words.

use super::parser::Parser;
use super::script::{Variable, Word, is_name, is_name_part};

impl Parser<'_> {
    /// Reads up to the next blank or operator; the word is empty if one is next.
    pub(super) fn word(&mut self) -> Word {
        let start = self.at;
        let mut word = Word::default();
        while let Some(next) = self.peek() {
            let offset = self.at;
            if let Some(syntax) = ["<(", ">("].into_iter().find(|syntax| self.eat(syntax)) {
                self.bashism(syntax, offset);
                self.substitution(')');
                word.runs_command = true;
                self.copy_from(offset, &mut word);
            } else if " \t\r\n;&|()<>".contains(next) || (next == '`' && self.in_backquotes) {
                break;
            } else if self.eat("'") {
                word.text.push_str(self.take_while(|c| c != '\''));
                self.advance();
            } else if self.eat("$'") {
                while let Some(c) = self.advance().filter(|c| *c != '\'') {
                    word.text.extend(if c == '\\' { self.advance() } else { Some(c) });
                }
            } else if self.eat("\"") {
                self.quoted('"', &mut word);
            } else {
                self.character(&mut word);
            }
        }
        word.span = start..self.at;
        word
    }

    /// Reads text in which only expansions and backslashes are special, and its `closer`.
    pub(super) fn quoted(&mut self, closer: char, word: &mut Word) {
        while self.peek().is_some_and(|next| next != closer) {
            self.character(word);
        }
        self.advance();
    }

    /// Skips to the `))` that ends an arithmetic expression, in which `|` and `<<` are sums.
    pub(super) fn arithmetic(&mut self) {
        let mut open = 2_usize;
        while let Some(next) = self.peek().filter(|_| open > 0) {
            open = open + usize::from(next == '(') - usize::from(next == ')');
            self.character(&mut Word::default());
        }
    }

    /// Reads one character, or the escape or expansion that it starts.
    fn character(&mut self, word: &mut Word) {
        let start = self.at;
        if self.eat("\\") {
            return word.text.extend(self.advance().filter(|c| *c != '\n'));
        }
        if self.eat("$((") {
            self.nested(Self::arithmetic);
        } else if self.eat("$(") {
            word.runs_command = true;
            self.substitution(')');
        } else if self.eat("`") {
            word.runs_command = true;
            self.substitution('`');
        } else if self.eat("${") {
            self.eat("#");
            self.variable(start, true);
            self.nested(|parser| parser.quoted('}', &mut Word::default()));
        } else if !self.eat("$$") && self.advance() == Some('$') {
            self.variable(start, false);
        }
        self.copy_from(start, word);
    }

    fn variable(&mut self, start: usize, braced: bool) {
        let name = self.take_while(is_name_part);
        let operator = self.rest().strip_prefix(':').unwrap_or(self.rest());
        if is_name(name) {
            self.script.variables.push(Variable {
                name: name.to_owned(),
                span: start..self.at,
                has_default: braced && operator.starts_with(['-', '=', '+']),
                is_required: braced && operator.starts_with('?'),
            });
        }
    }

    fn copy_from(&self, start: usize, word: &mut Word) {
        word.text.push_str(self.text.get(start..self.at).unwrap_or_default());
    }
}
