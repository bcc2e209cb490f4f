//! Help and shell completions.

use outrigger_testkit::argocd::stdout_of;
use outrigger_testkit::tools::isolated;

use crate::{BINARY, outrigger, refusal};

/// The commands that a page of help lists.
fn commands(help: &str) -> Vec<&str> {
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    lines
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !name.is_empty() && *name != "help")
        .collect()
}

#[test]
fn every_commands_help_has_an_example() {
    let help = stdout_of(outrigger().arg("--help"));
    assert!(commands(&help).contains(&"install"));
    let mut lacking = commands(&help);
    lacking.retain(|command| {
        let help = stdout_of(outrigger().args([command, "--help"]));
        !help.split_once("\nExample").is_some_and(|(_, example)| example.contains(command))
    });
    assert!(lacking.is_empty(), "no example for {lacking:?}");
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let script = r#"source <("$0" completions bash)
        COMP_WORDS=(outrigger "$@") COMP_CWORD=$#
        _outrigger outrigger "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}""#;
    for (typed, completed) in [
        (&["ins"][..], "install\n"),
        (&["install", "ku"], "kustomize\n"),
        (&["install", "helm", "--keys"], "--keys-secret\n"),
        (&["install", "helm", "--ingress", "n"], "nginx\n"),
    ] {
        assert_eq!(stdout_of(isolated("bash").args(["-c", script, BINARY]).args(typed)), completed);
    }
}

#[test]
fn the_other_shells_have_scripts() {
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        assert!(stdout_of(outrigger().args(["completions", shell])).contains("keys-secret"));
    }
    assert!(refusal(outrigger().args(["completions", "csh"]), 2).contains("zsh"));
}
