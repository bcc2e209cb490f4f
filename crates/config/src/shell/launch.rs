//! Programs that run other programs.

use super::script::{Command, Word};

impl Command {
    /// The commands that it starts by way of `find -exec`, `xargs`, `timeout` and their kind.
    pub fn launched(&self) -> Vec<Self> {
        let arguments = self.arguments();
        let calls = match self.program() {
            Some("find") => find_actions(arguments),
            Some("xargs") => vec![after_options(arguments, &XARGS_VALUES)],
            Some("timeout") => {
                let rest = after_options(arguments, &["-k", "-s", "--kill-after", "--signal"]);
                vec![rest.get(1..).unwrap_or_default()]
            }
            Some("env" | "nice" | "nohup") => vec![after_options(arguments, &["-u", "-C", "-n"])],
            _ => Vec::new(),
        };
        let calls = calls.into_iter().filter(|words| !words.is_empty());
        calls.map(|words| Self { words: words.to_vec(), ..Self::default() }).collect()
    }
}

const XARGS_VALUES: [&str; 10] =
    ["-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s", "--max-args", "--max-procs"];

/// What follows the options, of which those in `with_value` take the next word too.
fn after_options<'a>(mut words: &'a [Word], with_value: &[&str]) -> &'a [Word] {
    while let Some(option) = words.first().filter(|word| word.text.starts_with('-')) {
        let length = 1 + usize::from(with_value.contains(&option.text.as_str()));
        words = words.get(length..).unwrap_or_default();
    }
    words
}

fn find_actions(arguments: &[Word]) -> Vec<&[Word]> {
    let starts = |word: &Word| matches!(word.text.as_str(), "-exec" | "-execdir");
    let parts = arguments.split(|word| matches!(word.text.as_str(), ";" | "+"));
    parts.filter_map(|part| part.get(part.iter().position(starts)? + 1..)).collect()
}
