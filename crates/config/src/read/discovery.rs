//! Which of a plugin's discovery rules takes effect.

use super::Reader;
use super::document::{Discover, command_line};
use crate::{DiagnosticKind, Discovery};

impl Reader<'_> {
    pub(super) fn discovery(
        &mut self,
        Discover { file_name, find }: Discover,
    ) -> Option<Discovery> {
        let pattern = |text: String| Some(text).filter(|text| !text.is_empty());
        let rules: [(&[&str], _); 3] = [
            (&["spec", "discover", "fileName"], pattern(file_name).map(Discovery::FileName)),
            (&["spec", "discover", "find", "glob"], pattern(find.glob).map(Discovery::Glob)),
            (
                &["spec", "discover", "find", "command"],
                command_line(find.command, find.args).map(Discovery::Command),
            ),
        ];
        let rules: Vec<_> =
            rules.into_iter().filter_map(|(path, rule)| Some((path, rule?))).collect();
        let (first_path, first) = rules.first()?;
        for (path, rule) in &rules {
            let name = path[1..].join(".");
            if let Discovery::FileName(pattern) | Discovery::Glob(pattern) = rule
                && let Some(variable) = first_variable(pattern)
            {
                self.report(
                    DiagnosticKind::VariableInPattern,
                    path,
                    format!("{name} holds `{variable}`, but variables are not expanded in patterns"),
                    "patterns start at the application's folder; for a variable, use discover.find.command with a shell",
                );
            }
            if path != first_path {
                let winner = first_path[1..].join(".");
                let message = format!("{name} is ignored, because {winner} is set");
                let hint = "keep one rule; find.glob takes alternatives, as in `{a,b}`";
                self.report(DiagnosticKind::ShadowedRule, path, message, hint);
            }
        }
        Some(first.clone())
    }
}

/// The first `$NAME`, `${NAME}` or `$(NAME)`.
fn first_variable(pattern: &str) -> Option<&str> {
    pattern.match_indices('$').find_map(|(at, _)| {
        let rest = &pattern[at..];
        let length = match rest.as_bytes().get(1)? {
            b'{' => rest.find('}')? + 1,
            b'(' => rest.find(')')? + 1,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                1 + rest[1..]
                    .bytes()
                    .take_while(|b| b.is_ascii_alphanumeric() || *b == b'_')
                    .count()
            }
            _ => return None,
        };
        Some(&rest[..length])
    })
}
