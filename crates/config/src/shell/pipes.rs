//! Pipes that can hide a failure.

use super::{Command, Script, ShellCall, Word};

/// Scripts within scripts are followed no deeper than this, which bounds the recursion.
const MAX_DEPTH: usize = 4;

impl ShellCall {
    /// The first of [`ShellCall::unguarded_pipes`].
    pub fn unguarded_pipe(&self) -> Option<usize> {
        self.unguarded_pipes().first().copied()
    }

    /// The offset of the first `|` of each pipeline with no `pipefail`, also in the text given to
    /// `eval` or to another shell. A script that reads `PIPESTATUS` has none.
    pub fn unguarded_pipes(&self) -> Vec<usize> {
        unguarded(&self.text, &self.script, &mut { self.pipefail }, 0)
    }
}

fn unguarded(text: &str, script: &Script, pipefail: &mut bool, depth: usize) -> Vec<usize> {
    let mut pipes = Vec::new();
    if depth > MAX_DEPTH || script.variables.iter().any(|variable| variable.name == "PIPESTATUS") {
        return pipes;
    }
    // Another shell inherits options only through this variable.
    let exports_options = text.contains("SHELLOPTS");
    for pipeline in &script.pipelines {
        *pipefail = pipeline.stages.first().and_then(sets_pipefail).unwrap_or(*pipefail);
        pipes.extend(pipeline.pipe.filter(|_| !*pipefail));
        for stage in &pipeline.stages {
            if stage.program() == Some("eval") {
                pipes.extend(unguarded_within(text, stage.arguments(), pipefail, depth));
            }
            for call in stage.launched().iter().chain([stage]).filter(|_| !exports_options) {
                let Some(mut shell) = ShellCall::in_script(call) else { continue };
                let word = call.call().get(shell.script_index..=shell.script_index);
                let word = word.unwrap_or_default();
                pipes.extend(unguarded_within(text, word, &mut shell.pipefail, depth));
            }
        }
    }
    pipes.sort_unstable();
    pipes.dedup();
    pipes
}

/// The same for the script that some words of `text` spell, as offsets in `text`.
fn unguarded_within(text: &str, words: &[Word], pipefail: &mut bool, depth: usize) -> Vec<usize> {
    // A substitution runs in the outer shell, and what it adds to the script is unknown.
    if words.iter().any(|word| word.runs_command) {
        return Vec::new();
    }
    let inner = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
    let pipes = unguarded(&inner, &Script::parse(&inner), pipefail, depth + 1);
    // Removing quotes keeps every bar, so the bars of the two texts pair up in order.
    let written = words.iter().flat_map(|word| {
        let bars = text.get(word.span.clone()).unwrap_or_default().match_indices('|');
        bars.map(|(at, _)| word.span.start + at)
    });
    // Within double quotes the backslash of `\|` stays, for the inner shell to read.
    let is_escaped = |at: usize| text.get(..at).is_some_and(|before| before.ends_with('\\'));
    (inner.match_indices('|').zip(written))
        .filter(|((bar, _), at)| pipes.binary_search(bar).is_ok() && !is_escaped(*at))
        .map(|(_, at)| at)
        .collect()
}

fn sets_pipefail(command: &Command) -> Option<bool> {
    if !matches!(command.program(), Some("set" | "shopt")) {
        return None;
    }
    let arguments = command.arguments();
    let option = arguments.iter().position(|word| word.text == "pipefail")?.checked_sub(1)?;
    Some(!arguments.get(option)?.text.starts_with('+'))
}
