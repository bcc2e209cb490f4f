//! Operators, keywords and redirections: how words become commands and pipelines.

use std::mem::take;

use super::script::{Bashism, Command, Pipeline, Script, Word, is_name};

/// Substitutions nest no deeper than this, which bounds the recursion.
const MAX_DEPTH: usize = 24;

pub(super) struct Parser<'a> {
    pub(super) text: &'a str,
    pub(super) at: usize,
    pub(super) script: Script,
    pub(super) in_backquotes: bool,
    depth: usize,
    heredocs: Vec<Heredoc>,
}

/// A here-document whose body starts on the next line.
struct Heredoc {
    delimiter: String,
    expands: bool,
}

/// The state of one list of commands: the script, or a substitution in it.
#[derive(Default)]
struct List {
    pipeline: Pipeline,
    command: Command,
    /// For each open compound command, the index of its first pipeline.
    groups: Vec<usize>,
    /// The same for the compound command that has just ended.
    closed_group: Option<usize>,
    open_parentheses: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn parse(text: &'a str) -> Script {
        let (script, heredocs) = Default::default();
        let mut parser = Self { text, at: 0, script, in_backquotes: false, depth: 0, heredocs };
        parser.list(None);
        parser.script
    }

    pub(super) fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    pub(super) fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub(super) fn advance(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = rest.split(|c| !wanted(c)).next().unwrap_or_default();
        self.at += taken.len();
        taken
    }

    /// Runs `read` one level deeper, or gives up on the rest of a script that nests absurdly.
    pub(super) fn nested(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            self.at = self.text.len();
            return;
        }
        self.depth += 1;
        read(self);
        self.depth -= 1;
    }

    /// Reads the commands of a substitution, and its closing character.
    pub(super) fn substitution(&mut self, closer: char) {
        let first = self.script.pipelines.len();
        let outer = std::mem::replace(&mut self.in_backquotes, closer == '`');
        self.nested(|parser| parser.list(Some(closer)));
        self.in_backquotes = outer;
        self.capture_from(first);
    }

    pub(super) fn bashism(&mut self, syntax: &'static str, offset: usize) {
        self.script.bashisms.push(Bashism { syntax, offset });
    }

    fn list(&mut self, closer: Option<char>) {
        let mut list = List::default();
        loop {
            self.skip_blanks();
            let start = self.at;
            let Some(next) = self.peek() else { break };
            if Some(next) == closer && list.open_parentheses == 0 {
                self.advance();
                break;
            } else if next == '#' {
                self.take_while(|c| c != '\n');
            } else if self.eat("\n") {
                self.heredoc_bodies();
                // A line may end in `|`.
                if list.has_command() {
                    self.end_pipeline(&mut list);
                }
            } else if self.eat(";;&") || self.eat(";;") || self.eat(";&") {
                self.end_pipeline(&mut list);
                self.case_pattern();
            } else if self.redirection(&mut list.command) {
                continue;
            } else if self.eat("&&") || self.eat("||") {
                self.end_pipeline(&mut list);
                list.pipeline.may_be_skipped = true;
            } else if self.eat(";") || self.eat("&") {
                self.end_pipeline(&mut list);
            } else if self.eat("|&") || self.eat("|") {
                list.pipeline.pipe.get_or_insert(start);
                self.end_command(&mut list, true);
            } else if self.eat("((") {
                self.arithmetic();
            } else if self.eat("()") {
                list.command = Command::default();
            } else if self.eat("(") {
                list.open_parentheses += 1;
                self.open_group(&mut list);
            } else if self.eat(")") {
                self.end_pipeline(&mut list);
                list.open_parentheses = list.open_parentheses.saturating_sub(1);
                list.closed_group = list.groups.pop();
            } else {
                let word = self.word_or_character();
                self.place(word, &mut list);
            }
        }
        self.end_pipeline(&mut list);
    }

    /// Files a word as a keyword, an assignment or part of the command.
    fn place(&mut self, word: Word, list: &mut List) {
        if !list.command.words.is_empty() {
            return list.command.words.push(word);
        }
        match self.text.get(word.span.clone()).unwrap_or_default() {
            "if" | "while" | "until" | "{" => self.open_group(list),
            "then" | "elif" | "else" | "do" | "!" | "time" => {}
            "}" | "fi" | "done" | "esac" => list.closed_group = list.groups.pop(),
            "function" => drop(self.next_word()),
            "for" | "select" => {
                self.open_group(list);
                let name = self.next_word();
                self.script.assigned.push((name.text, self.at));
                while !matches!(self.next_word().text.as_str(), "" | "do") {}
            }
            "case" => {
                self.open_group(list);
                let _subject_and_in = (self.next_word(), self.next_word());
                self.case_pattern();
            }
            "[[" => {
                self.bashism("[[", word.span.start);
                list.command.words.push(word);
                // Up to `]]`, the characters of operators belong to the test.
                while self.peek().is_some()
                    && list.command.words.last().is_some_and(|last| last.text != "]]")
                {
                    self.skip_blanks();
                    list.command.words.push(self.word_or_character());
                }
            }
            _ if word.assigned_name().is_some() => {
                if word.text.ends_with('=') && self.eat("(") {
                    self.words_until_parenthesis();
                }
                list.command.assignments.push(word);
            }
            _ => list.command.words.push(word),
        }
    }

    fn open_group(&mut self, list: &mut List) {
        // In `a | { b; }` the group is a stage whose inner commands are listed on their own.
        if !list.pipeline.stages.is_empty() {
            list.pipeline.stages.push(Command::default());
            self.end_pipeline(list);
        }
        list.groups.push(self.script.pipelines.len());
    }

    fn end_command(&mut self, list: &mut List, piped: bool) {
        if !list.has_command() {
            return;
        }
        let command = take(&mut list.command);
        if let Some(first) = list.closed_group.take().filter(|_| piped || command.is_redirected) {
            self.capture_from(first);
        }
        let declared = command.arguments().iter().filter_map(|word| match command.program()? {
            "export" | "local" | "declare" | "readonly" => word.assigned_name(),
            "read" => Some(word.text.as_str()).filter(|name| is_name(name)),
            _ => None,
        });
        let names = command.assignments.iter().filter_map(Word::assigned_name).chain(declared);
        self.script.assigned.extend(names.map(|name| (name.to_owned(), self.at)));
        list.pipeline.stages.push(command);
    }

    fn end_pipeline(&mut self, list: &mut List) {
        self.end_command(list, false);
        let mut pipeline = take(&mut list.pipeline);
        pipeline.may_be_skipped |= !list.groups.is_empty();
        if !pipeline.stages.is_empty() {
            self.script.pipelines.push(pipeline);
        }
    }

    fn capture_from(&mut self, first: usize) {
        for pipeline in self.script.pipelines.iter_mut().skip(first) {
            pipeline.is_captured = true;
        }
    }

    /// Reads a redirection if one is next.
    fn redirection(&mut self, command: &mut Command) -> bool {
        let start = self.at;
        let descriptor = self.take_while(|c| c.is_ascii_digit());
        let operator_at = self.at;
        let is_substitution = self.rest().starts_with("<(") || self.rest().starts_with(">(");
        let operators = ["<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", ">|", "<&", "<>", ">", "<"];
        let Some(operator) = operators.into_iter().find(|op| !is_substitution && self.eat(op))
        else {
            self.at = start;
            return false;
        };
        let target = self.next_word();
        match operator {
            "<<<" => self.bashism("<<<", operator_at),
            "<<" | "<<-" => self.heredocs.push(Heredoc {
                expands: target.span.len() == target.text.len(),
                delimiter: target.text,
            }),
            "<" | "<&" | "<>" => {}
            _ => {
                let stays =
                    target.text == "/dev/stdout" || (operator, &*target.text) == (">&", "1");
                command.is_redirected |= matches!(descriptor, "" | "1") && !stays;
                command.outputs.extend((operator != ">&").then_some(target));
            }
        }
        true
    }

    fn heredoc_bodies(&mut self) {
        for heredoc in take(&mut self.heredocs) {
            while self.peek().is_some() {
                let line = self.rest().lines().next().unwrap_or_default();
                let is_last = line.trim() == heredoc.delimiter;
                if heredoc.expands && !is_last {
                    self.quoted('\n', &mut Word::default());
                } else {
                    self.take_while(|c| c != '\n');
                    self.advance();
                }
                if is_last {
                    break;
                }
            }
        }
    }

    /// Skips `a|b)`, in which `|` is no pipe.
    fn case_pattern(&mut self) {
        self.take_while(char::is_whitespace);
        while self.eat("#") {
            self.take_while(|c| c != '\n');
            self.take_while(char::is_whitespace);
        }
        if !self.rest().starts_with("esac") {
            self.words_until_parenthesis();
        }
    }

    fn words_until_parenthesis(&mut self) {
        while self.peek().is_some() && !self.eat(")") {
            self.word_or_character();
        }
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\r") || self.eat("\\\n") {}
    }

    fn next_word(&mut self) -> Word {
        self.skip_blanks();
        self.word()
    }

    /// Like `word`, but always moves on.
    fn word_or_character(&mut self) -> Word {
        let mut word = self.word();
        if word.span.is_empty() {
            word.text.extend(self.advance());
            word.span.end = self.at;
        }
        word
    }
}

impl List {
    fn has_command(&self) -> bool {
        !self.command.words.is_empty()
            || !self.command.assignments.is_empty()
            || self.command.is_redirected
            || self.closed_group.is_some()
    }
}
