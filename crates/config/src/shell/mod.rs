//! What a plugin's shell script does, read without running it.
//!
//! The parser is our own. Word splitters such as `shlex` know no operators and give no positions,
//! and full grammars refuse a script with one flaw or recurse without limit, while we must judge
//! any text, in POSIX or bash syntax, and point at the byte that is wrong.

mod launch;
mod parser;
mod pipes;
mod script;
#[cfg(test)]
mod tests;
mod words;

pub use script::{Bashism, Command, Pipeline, Script, Variable, Word};

use crate::CommandLine;

/// Whether the command is a shell script in which a pipe can hide a failure.
pub fn unguarded_pipe(command: &CommandLine) -> bool {
    let words: Vec<&str> =
        std::iter::once(&command.program).chain(&command.args).map(String::as_str).collect();
    ShellCall::of(&words).is_some_and(|call| call.unguarded_pipe().is_some())
}

/// The last part of a program's path.
pub fn program_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether the program is a shell of the Bourne family.
pub fn is_shell(program: &str) -> bool {
    matches!(program_name(program), "sh" | "bash" | "dash" | "ash" | "ksh" | "zsh")
}

/// An argument vector of the form `sh [OPTIONS] -c SCRIPT`.
#[derive(Debug, Clone)]
pub struct ShellCall {
    /// The shell's file name, such as `sh`.
    pub shell: String,
    /// Which word of the vector holds the script.
    pub script_index: usize,
    /// That word, parsed.
    pub script: Script,
    text: String,
    pipefail: bool,
}

impl ShellCall {
    /// Recognises the call, also behind `env`, `busybox` or `timeout`.
    pub fn of(words: &[&str]) -> Option<Self> {
        let wrapped = matches!(program_name(words.first()?), "env" | "busybox" | "timeout");
        let start = if wrapped { words.iter().position(|word| is_shell(word))? } else { 0 };
        let shell = words.get(start).filter(|word| is_shell(word))?;

        let inherits = |word: &&str| word.starts_with("SHELLOPTS=") && word.contains("pipefail");
        let (mut inline, mut pipefail) = (false, words.iter().take(start).any(inherits));
        let mut rest = words.iter().enumerate().skip(start + 1);
        while let Some((script_index, word)) = rest.next() {
            let is_option = word.starts_with(['-', '+']) && !word.contains(char::is_whitespace);
            if !is_option {
                return inline.then(|| Self {
                    shell: program_name(shell).to_owned(),
                    script_index,
                    script: Script::parse(word),
                    text: (*word).to_owned(),
                    pipefail,
                });
            }
            if word.starts_with("--") {
                continue;
            }
            inline |= word.contains('c');
            if word.contains(['o', 'O']) && *rest.next()?.1 == "pipefail" {
                pipefail = word.starts_with('-');
            }
        }
        None
    }

    /// The same for one of a script's commands; `script_index` counts in [`Command::call`].
    pub fn in_script(command: &Command) -> Option<Self> {
        Self::of(&command.call().iter().map(|word| word.text.as_str()).collect::<Vec<_>>())
    }
}
