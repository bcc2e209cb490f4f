//! Generation takes longer than Argo CD waits: here 7 seconds against 5, for 70 against 60.
//! Several timeouts must be raised, and the stock sidecar says only `signal: killed`.

use outrigger_testkit::argocd::{Repository, assert_explains, generating};
use serde_json::json;

use crate::stage::{live_password, on_argocd, outrigger, secret};

const APP: &str = "warehouse";

#[test]
fn the_condition_names_every_timeout_and_raising_them_helps() {
    on_argocd(|argocd| {
        let repository = Repository::of([("prod/secret.yaml", secret("worth-the-wait"))]);
        let _sidecar =
            outrigger(argocd).plugin("slow", generating("sleep 7; cat secret.yaml")).start();
        argocd.restart_with(&[
            ("ARGOCD_APPLICATION_CONTROLLER_REPO_SERVER_TIMEOUT_SECONDS", "5"),
            ("ARGOCD_SERVER_REPO_SERVER_TIMEOUT_SECONDS", "5"),
        ]);
        argocd.deploy(APP, &repository, "prod", json!({"name": "slow"}));
        let error = argocd.error_of(APP);
        argocd.restart_with(&[]);
        assert_explains(
            &error,
            &[
                "slow",
                "generate",
                "controller.repo.server.timeout.seconds",
                "server.repo.server.timeout.seconds",
                "argocd-cmd-params-cm",
                "idle timeout",
            ],
        );

        argocd.hard_refresh(APP);
        argocd.wait_until_synced(APP, &repository);
        assert_eq!(live_password(argocd, APP).unwrap(), "worth-the-wait");
    });
}
