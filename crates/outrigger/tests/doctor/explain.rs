//! `doctor --explain`.

use crate::run;

/// The ids among the causes, in order.
fn causes(message: &str) -> Vec<String> {
    let output = run(&["doctor", "--explain", "-"], message);
    assert_eq!(output.code, 0, "{}", output.stderr);
    let ids = output.stdout.lines().filter_map(|line| line.split_once(". [")?.1.split_once(']'));
    ids.map(|(id, _)| id.to_owned()).collect()
}

#[test]
fn knows_the_common_errors_however_they_are_quoted() {
    for (message, likeliest) in [
        ("Couldn’t find cmp-server\n  plugin supporting repository", "discover-no-output"),
        (
            r#"could not find cmp-server plugin with name \"a\" supporting the given"#,
            "discover-no-output",
        ),
        ("rpc error: code = Unavailable desc = error reading from server: EOF", "sidecar-memory"),
        ("Error getting data key: 0 successful groups required, got 0", "key-not-mounted"),
        (
            "external plugins disabled; unable to load external plugin 'ksops'",
            "ksops-plugins-disabled",
        ),
        (
            "rpc error: code = DeadlineExceeded desc = context deadline exceeded",
            "timeout-wrong-configmap",
        ),
        ("error (cached): cannot decrypt db.yaml: no key fits", "key-not-mounted"),
        ("`helm` was ended by SIGKILL; the sidecar's memory limit is", "sidecar-memory"),
        ("data: {password: 'ENC[AES256_GCM,data:AA==]'}", "discovery-fallback"),
        ("504 Gateway Time-out", "timeout-ingress"),
        (
            "its discovery command `touch /tmp/ran` exited 0 but printed nothing.",
            "discover-no-output",
        ),
    ] {
        assert_eq!(causes(message)[0], likeliest, "{message}");
    }
}

#[test]
fn describes_a_rule_and_lists_causes() {
    let explain = |question| run(&["doctor", "--explain", question], "").stdout;
    insta::assert_snapshot!(
        explain("sidecar-user") + "\n" + &explain("error reading from server: EOF")
    );
}

#[test]
fn says_when_it_does_not_know() {
    let slip = run(&["doctor", "--explain", "sidecar-usr"], "");
    assert_eq!((slip.code, slip.stdout.as_str()), (1, ""));
    assert!(slip.stderr.contains("did you mean `sidecar-user`?"), "{}", slip.stderr);
}
