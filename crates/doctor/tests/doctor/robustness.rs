//! Damaged and hostile input ends in findings, never in a panic or a hang.

use outrigger_doctor::{examine, output};

use crate::{cases, files, ids};

#[test]
fn damaged_cases_still_give_places_inside_their_files() {
    let mut random = fastrand::Rng::with_seed(6);
    let scraps =
        ["", "é", "\n", "\r", "\t", "\"", "'", "{{", "${", "[", "- ", "|", ": ", "\\", "*a", "#"];
    for (_, intact) in cases::all() {
        for _ in 0..20 {
            let mut files = intact.clone();
            let (_, bytes) = &mut files[random.usize(..intact.len())];
            let start = random.usize(..bytes.len());
            let end = bytes.len().min(start + random.usize(..6));
            bytes.splice(start..end, random.choice(scraps).unwrap().bytes());

            let findings = examine(files.clone());
            for place in findings.iter().map(|finding| &finding.place) {
                let (_, bytes) =
                    files.iter().find(|(name, _)| *name == place.file).expect("a real file");
                assert!(place.line <= bytes.split(|byte| *byte == b'\n').count(), "{place:?}");
            }
            assert_eq!(output::text(&findings).is_empty(), findings.is_empty());
        }
    }
}

#[test]
fn cycles_and_doubling_are_cut_short() {
    let doubling = |make: fn(usize) -> String| -> String {
        (1..60).map(|n| format!("v{n} = {}\n", make(n - 1))).collect()
    };
    for locals in [
        "v59 = [local.v0, local.v59]\n".to_owned(),
        doubling(|n| format!("{{ a = local.v{n}, b = local.v{n} }}")),
        doubling(|n| format!("concat(local.v{n}, local.v{n})")),
        doubling(|n| format!("\"${{local.v{n}}}${{local.v{n}}}\"")),
    ] {
        let module = format!(
            "locals {{\nv0 = [\"\"]\n{locals}}}\nresource \"helm_release\" \"cd\" {{\n chart = \"argo-cd\"\n \
             values = [yamlencode({{ server = {{ extraArgs = [\"--repo-server-timeout-seconds=1m\"] }}, x = try(local.v59.no, 1) }})]\n}}"
        );
        assert_eq!(ids(files(&[("main.tf", &module)])), "timeout-flag-syntax");
    }
    let cycle = files(&[
        ("kustomization.yaml", "namespace: argocd\nresources: [a, a]"),
        ("a/kustomization.yaml", "resources: [., ., ../a]"),
    ]);
    assert_eq!(ids(cycle), "");
}
