use super::*;

fn hides_failure(words: &[&str]) -> bool {
    let mut words = words.iter().map(|word| (*word).to_owned());
    unguarded_pipe(&CommandLine { program: words.next().unwrap(), args: words.collect() })
}

#[test]
fn finds_pipes_that_hide_a_failure() {
    for script in [
        "a | b",
        "set -e; a|b",
        "a |\n  b",
        "a \\\n | b",
        "a | b; set -o pipefail",
        "set -o pipefail; set +o pipefail; a | b",
        "# set -o pipefail\na | b",
        "echo 'set -o pipefail'; a | b",
        "out=$(a | b); echo \"$out\"",
        "{ a; b; } | c",
        "for f in *.yaml; do cat $f; done | c",
        "a | while read line; do b; done",
        "if true; then a | b; fi",
        "case $x in a|b) c | d;; esac",
        "cat <<EOF | b\ntext\nEOF",
        "echo \"$(a)\" | b",
        "a 2>&1 | b",
        "if a | grep -q x; then b; fi",
        "echo \"$VALUES\" | helm template -f - .",
        "set -o pipefail; bash -c \"a | b\"",
        "exec timeout 9 sh -ec 'a | b'",
        "find . -exec sh -c 'a $0 | b' {} ';'",
        "eval \"a | b\"",
    ] {
        assert!(hides_failure(&["sh", "-c", script]), "{script}");
    }
    assert!(hides_failure(&["/usr/bin/env", "bash", "-ec", "a | b"]));
}

#[test]
fn passes_bars_that_hide_nothing() {
    for script in [
        "a || b",
        "yq '.a | .b' \"x|y\" z\\|w",
        "a # | b",
        "set -euo pipefail\na | b",
        "set -e -o pipefail; x=$(a | b)",
        "case $x in\n a|b) c;;\n # or\n (d | e) f;;\nesac",
        "cat <<-'EOF'\n\tkey: |\n\tEOF\nb",
        "cat <<EOF\nkey: | $x\nEOF",
        "echo $((1 | 2)) ${x:-a|b} >| file",
        "[[ $x =~ ^(a|b)$ ]] && c",
        "a | b; exit ${PIPESTATUS[0]}",
        "bash -o pipefail -c 'a | b'; sh -c 'set -o pipefail; a | b'",
        "set -o pipefail; eval 'a | b'; sh -c \"$(a | b)\"",
        "eval 'set -o pipefail'; a | b",
        "set -o pipefail; export SHELLOPTS; bash -c 'a | b'",
        "sh -c \"yq '.a | .b'; grep a\\|b\"",
    ] {
        assert!(!hides_failure(&["bash", "-c", script]), "{script}");
    }
    assert!(!hides_failure(&["bash", "-o", "pipefail", "-c", "a | b"]));
    assert!(!hides_failure(&["bash", "-ceuo", "pipefail", "a | b"]));
    assert!(!hides_failure(&["env", "SHELLOPTS=pipefail", "bash", "-c", "a | b"]));
    assert!(!hides_failure(&["jq", "-c", ".a | .b"]));
    assert!(!hides_failure(&["sh", "run.sh", "a | b"]));
}

#[test]
fn points_at_each_unguarded_pipe_through_quotes() {
    let script = r#"a | b | c; sh -c "d \"|\" || e | f"; eval g '|' h"#;
    let pipes = ShellCall::of(&["sh", "-c", script]).unwrap().unguarded_pipes();
    assert_eq!(
        pipes.iter().map(|at| &script[*at..][..3]).collect::<Vec<_>>(),
        ["| b", "| f", "|' "]
    );
    assert!(!hides_failure(&["sh", "-c", &"eval ".repeat(5_000)]));
}

#[test]
fn knows_what_a_command_launches() {
    for (script, expected) in [
        ("find . -exec a {} \\; -o -execdir b {} + -print", "a b"),
        ("xargs -0 -n 1 -I {} a {}", "a"),
        ("timeout -k 5 60 a b", "a"),
        ("env -u X Y=1 a", "a"),
        ("xargs -r", ""),
        ("a b", ""),
    ] {
        let launched = Script::parse(script).commands().next().unwrap().launched();
        let programs: Vec<_> = launched.iter().filter_map(Command::program).collect();
        assert_eq!(programs.join(" "), expected, "{script}");
    }
}

#[test]
fn inputs_are_the_variables_that_the_environment_supplies() {
    let text =
        r#"A=$A; echo $A '$B' \$C "${D:-$E}" `x $F`; for G in $H; do read I; echo $G$I; done"#;
    let script = Script::parse(text);
    let inputs: Vec<_> = script.inputs().map(|v| (&text[v.span.clone()], v.has_default)).collect();
    assert_eq!(inputs, [("$A", false), ("${D", true), ("$E", false), ("$F", false), ("$H", false)]);
}

#[test]
fn bashisms_count_only_as_syntax() {
    let script = Script::parse("a <(b) '<(c)' \"[[\" [[:alpha:]]; d <<< e; if [[ f ]]; then :; fi");
    let found: Vec<_> = script.bashisms.iter().map(|b| (b.syntax, b.offset)).collect();
    assert_eq!(found, [("<(", 2), ("<<<", 34), ("[[", 44)]);
}

#[test]
fn knows_whose_output_is_taken() {
    let script = Script::parse("{ a; } >/dev/null; b 2>/dev/null; c >&2; d $(e)");
    let printing: Vec<_> = (script.pipelines.iter().filter(|pipeline| !pipeline.is_captured))
        .filter_map(|pipeline| pipeline.stages.last().filter(|last| !last.is_redirected)?.program())
        .collect();
    assert_eq!(printing, ["b", "d"]);
}

#[test]
fn ends_on_any_text() {
    let tokens = [
        "$(", "${", "$((", "`", "\"", "'", "(", ")", "<<", "<(", "\n", "\\", "|", ";;", "case ",
        "for ", "[[ ", "é", "a=", " ", "}", "2>",
    ];
    for token in tokens {
        let script = Script::parse(&format!("x;{}", token.repeat(5_000)));
        assert!(script.commands().any(|command| command.program() == Some("x")), "{token}");
        for (second, third) in tokens.iter().flat_map(|a| tokens.iter().map(move |b| (a, b))) {
            Script::parse(&format!("{token}{second}{third}"));
        }
    }
}
