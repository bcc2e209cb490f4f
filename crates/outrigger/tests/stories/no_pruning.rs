//! On the stock sidecar the first stage of a shell pipe failed, the output was taken for the
//! truth, and a live Secret was pruned from an application that stayed Healthy.

use outrigger_testkit::argocd::{AgeKey, Repository, assert_explains};
use serde_json::json;

use crate::stage::{live_password, on_argocd, outrigger, secret};

const APP: &str = "accounts";
const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n";

#[test]
fn a_failing_step_never_prunes_a_live_secret() {
    on_argocd(|argocd| {
        let key = AgeKey::generate();
        let good = key.encrypt(&secret("precious"));
        let repository = Repository::of([
            ("prod/secret.yaml", good.as_str()),
            ("prod/settings.yaml", CONFIG_MAP),
            ("prod/filter.sh", "cat"),
        ]);
        let steps = "pipeline: [directory, exec: {command: [sh, filter.sh]}]";
        let launch = outrigger(argocd).plugin("steps", steps).file("keys/age.txt", &key.identity);
        let keys = launch.path("keys");
        let _sidecar = launch.env("OUTRIGGER_KEYS", keys).start();
        argocd.deploy(APP, &repository, "prod", json!({"name": "steps"}));
        argocd.wait_until_synced(APP, &repository);

        let for_another_key = AgeKey::generate().encrypt(&secret("other"));
        let partial_output = "cat settings.yaml; exit 1";
        let silent_pipe = "false | cat";
        for (file, content, facts) in [
            ("prod/secret.yaml", for_another_key.as_str(), ["directory", "secret.yaml"]),
            ("prod/filter.sh", partial_output, ["exec", "filter.sh"]),
            ("prod/filter.sh", silent_pipe, ["steps", "allow-empty"]),
        ] {
            repository.write("prod/secret.yaml", &good).write(file, content).commit();
            argocd.hard_refresh(APP);
            assert_explains(&argocd.error_of(APP), &facts);
            assert_eq!(live_password(argocd, APP).unwrap(), "precious");
        }

        // Pruning was on all along: a Secret that is really removed goes.
        repository.write("prod/filter.sh", "cat").git(&["rm", "prod/secret.yaml"]);
        repository.commit();
        argocd.hard_refresh(APP);
        argocd.wait_until_synced(APP, &repository);
        assert_eq!(live_password(argocd, APP), None);
    });
}
