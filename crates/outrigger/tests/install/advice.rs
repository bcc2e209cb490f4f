//! What `install` says on stderr.

use crate::{EVERYTHING, METHODS, install, stderr};

fn advice(method: &str, flags: &[&str]) -> String {
    let output = install(method, flags).output().unwrap();
    assert!(output.status.success());
    stderr(&output)
}

#[test]
fn it_ends_with_the_applications_block_and_a_hard_refresh() {
    for method in METHODS {
        let advice = advice(method, EVERYTHING);
        let (_, end) = advice.split_once("     plugin:\n       name: apps-v1.0\n").expect(&advice);
        assert!(end.ends_with("--hard-refresh\n"), "{advice}");
    }
}

#[test]
fn each_note_appears_only_when_it_applies() {
    for (note, with, without) in [
        ("No image is published", &[][..], &["--image=example.com/outrigger"][..]),
        ("No keys are mounted", &[], &["--keys-secret=keys"]),
        ("affect every sidecar", &["--monorepo"], &[]),
        ("Add --ingress", &["--timeout=300"], &["--timeout=300", "--ingress=nginx"]),
        ("rollout restart", &["--timeout=300"], &[]),
    ] {
        assert!(advice("kustomize", with).contains(note), "{note}");
        assert!(!advice("kustomize", without).contains(note), "{note}");
    }
}

#[test]
fn it_names_the_lists_that_would_replace_the_users() {
    assert!(advice("helm", &[]).contains("repoServer: extraContainers, initContainers, volumes\n"));
    let operator = advice("operator", &["--timeout=80"]);
    assert!(operator.contains("repo: initContainers, sidecarContainers, volumes\n"), "{operator}");
    assert!(operator.contains("server: env\n") && operator.contains("controller: env\n"));
}
