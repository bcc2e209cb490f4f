//! A kustomize and SOPS sidecar runs out of memory. The stock one dies with its child, and the
//! user sees `error reading from server: EOF`. The cgroup's files are stand-ins.

use std::fs;

use outrigger_testkit::argocd::{AgeKey, Repository, assert_explains};
use serde_json::json;

use crate::stage::{live_password, on_argocd, outrigger, secret};

const APP: &str = "billing";

/// Keeps kustomize busy, and is left out of its output. After ending a child the sidecar waits a
/// moment for its memory to come back, and Argo CD's retry must not finish within that moment.
fn ballast() -> String {
    let part = |number| {
        format!(
            "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: part-{number}\n  \
             annotations: {{config.kubernetes.io/local-config: 'true'}}\n"
        )
    };
    (0..1000).map(part).collect()
}

#[test]
fn the_child_is_killed_the_sidecar_lives_and_the_limit_is_named() {
    on_argocd(|argocd| {
        let key = AgeKey::generate();
        let repository = Repository::of([
            ("prod/kustomization.yaml", "resources: [secret.enc.yaml, ballast.yaml]".to_owned()),
            ("prod/ballast.yaml", ballast()),
            ("prod/secret.enc.yaml", key.encrypt(&secret("from-age"))),
        ]);
        let launch =
            outrigger(argocd).plugin("sops", "pipeline: [kustomize]").tools(&["kustomize"]);
        let (keys, cgroup) = (launch.path("keys"), launch.path("cgroup"));
        let mut sidecar = launch
            .file("keys/age.txt", &key.identity)
            .file("cgroup/memory.max", (128 << 20).to_string())
            .file("cgroup/memory.current", (127 << 20).to_string())
            .env("OUTRIGGER_KEYS", keys)
            .env("OUTRIGGER_CGROUP_DIR", &cgroup)
            .start();

        argocd.deploy(APP, &repository, "prod", json!({"name": "sops"}));
        assert_explains(&argocd.error_of(APP), &["kustomize", "memory", "limit", "128"]);
        assert_eq!(sidecar.daemon.exit_status(), None);

        fs::write(cgroup.join("memory.max"), (1 << 30).to_string()).unwrap();
        argocd.hard_refresh(APP);
        argocd.wait_until_synced(APP, &repository);
        assert_eq!(live_password(argocd, APP).unwrap(), "from-age");
    });
}
