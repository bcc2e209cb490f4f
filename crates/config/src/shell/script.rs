//! A parsed script. Offsets count bytes from its start.

use std::ops::Range;

use super::parser::Parser;
use super::program_name;

/// Everything that a script may run and read. Control flow is flattened.
#[derive(Debug, Clone, Default)]
pub struct Script {
    /// In the order of execution, so a substitution precedes the command that holds it.
    pub pipelines: Vec<Pipeline>,
    /// Each expansion of a named variable.
    pub variables: Vec<Variable>,
    /// Each use of syntax that dash refuses.
    pub bashisms: Vec<Bashism>,
    /// The variables that the script sets itself, with the offset from which they have the value.
    pub assigned: Vec<(String, usize)>,
}

impl Script {
    /// Reads as much as makes sense of any text.
    pub fn parse(text: &str) -> Self {
        Parser::parse(text)
    }

    /// Every command, wherever it stands.
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.pipelines.iter().flat_map(|pipeline| &pipeline.stages)
    }

    /// The expansions whose value comes from the environment.
    pub fn inputs(&self) -> impl Iterator<Item = &Variable> {
        self.variables.iter().filter(|variable| {
            let sets = |(name, from): &(String, usize)| {
                *name == variable.name && *from <= variable.span.start
            };
            !self.assigned.iter().any(sets)
        })
    }
}

/// One command, or several joined by `|`.
#[derive(Debug, Clone, Default)]
pub struct Pipeline {
    /// The commands, left to right.
    pub stages: Vec<Command>,
    /// Where the first `|` is.
    pub pipe: Option<usize>,
    /// Whether it follows `&&` or `||`, or stands in a compound command, and so may not run.
    pub may_be_skipped: bool,
    /// Whether something around it takes its output, as `$(...)` or `{ ...; } >file` do.
    pub is_captured: bool,
}

/// A simple command. One with no words stands for an assignment or the end of a compound command.
#[derive(Debug, Clone, Default)]
pub struct Command {
    /// The program and its arguments, without leading assignments and redirections.
    pub words: Vec<Word>,
    /// The leading `NAME=value` words.
    pub assignments: Vec<Word>,
    /// The files that `>` and `>>` write.
    pub outputs: Vec<Word>,
    /// Whether standard output goes somewhere else.
    pub is_redirected: bool,
}

impl Command {
    /// The file name of the program, looking past `exec`, `env` and their kind.
    pub fn program(&self) -> Option<&str> {
        self.call().first().map(|word| program_name(&word.text))
    }

    /// The words after [`Command::program`].
    pub fn arguments(&self) -> &[Word] {
        self.call().get(1..).unwrap_or_default()
    }

    /// The program as written, and its arguments.
    pub fn call(&self) -> &[Word] {
        let mut words = self.words.as_slice();
        while let [first, rest @ ..] = words {
            let wraps = matches!(program_name(&first.text), "exec" | "env" | "command" | "sudo")
                && rest.first().is_some_and(|next| !next.text.starts_with('-'));
            if !wraps && first.assigned_name().is_none() {
                break;
            }
            words = rest;
        }
        words
    }
}

/// A word with its quotes removed and its expansions left as written.
#[derive(Debug, Clone, Default)]
pub struct Word {
    /// The text.
    pub text: String,
    /// Where it is, quotes included.
    pub span: Range<usize>,
    /// Whether it holds a command substitution.
    pub runs_command: bool,
}

impl Word {
    /// `NAME`, if the word has the form `NAME=value`.
    pub fn assigned_name(&self) -> Option<&str> {
        let name = self.text.split_once('=')?.0.trim_end_matches('+');
        is_name(name).then_some(name)
    }
}

/// `$NAME` or `${NAME...}`, outside single quotes.
#[derive(Debug, Clone)]
pub struct Variable {
    /// The name alone.
    pub name: String,
    /// From the `$` to the end of the name.
    pub span: Range<usize>,
    /// Whether the expansion provides for an unset variable, as `${NAME:-x}` and `${NAME:+x}` do.
    pub has_default: bool,
    /// Whether the expansion fails on an unset variable, as `${NAME:?}` does.
    pub is_required: bool,
}

/// Syntax that bash has and POSIX lacks.
#[derive(Debug, Clone)]
pub struct Bashism {
    /// The operator: `<(`, `>(`, `<<<` or `[[`.
    pub syntax: &'static str,
    /// Where it starts.
    pub offset: usize,
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_part)
}

pub(super) fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
