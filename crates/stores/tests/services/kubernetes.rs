//! Secrets from a real API server, and Vault's Kubernetes login reviewed by it.

use outrigger_stores::{Backend, Deadline, Fault};
use outrigger_testkit::argocd::Kubernetes;
use outrigger_testkit::daemon::eventually;
use outrigger_testkit::stores::Vault;
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Sidecar, fails, texts, write};

/// The API server takes seconds to start, so these share one.
#[test]
fn the_service_account_reads_secrets_and_logs_in_to_vault() {
    let cluster = Kubernetes::start();
    let account = tempfile::tempdir().unwrap();
    write(&account, "token", &cluster.service_account_token("argocd", "repo-server"));
    std::fs::copy(cluster.ca_file(), account.path().join("ca.crt")).unwrap();
    secrets(&cluster, &account);
    vault_login(&cluster, &account);
}

fn secrets(cluster: &Kubernetes, account: &TempDir) {
    for command in [
        "create secret generic app --from-literal=password=hunter2",
        "create secret generic empty",
        "create secret generic settings -n argocd --from-literal=AVP_TYPE=vault",
        "create secret generic private -n argocd --from-literal=k=v",
        "create clusterrole reader --verb=get --resource=secrets --resource-name=app \
         --resource-name=empty --resource-name=settings --resource-name=none",
        "create clusterrolebinding reader --clusterrole=reader --serviceaccount=argocd:repo-server",
    ] {
        cluster.run(&command.split(' ').collect::<Vec<_>>());
    }
    let sidecar = Sidecar::new(
        Backend::KubernetesSecret,
        vec![
            ("KUBERNETES_SERVICE_HOST", "127.0.0.1".into()),
            ("KUBERNETES_SERVICE_PORT", cluster.url().rsplit(':').next().unwrap().into()),
            ("OUTRIGGER_SERVICE_ACCOUNT_DIR", account.path().display().to_string()),
        ],
    );
    fails(sidecar.read("settings"), Fault::Forbidden, "OUTRIGGER_SECRET_NAMESPACES");
    let settings =
        || sidecar.stores.read_settings_secret(&sidecar.settings, "settings", Deadline::none());
    eventually("the binding takes effect", || {
        !settings().is_err_and(|error| error.fault == Fault::Denied)
    });
    assert_eq!(settings(), texts(&[("AVP_TYPE", "vault")]));

    let listing = sidecar.with(&[("OUTRIGGER_SECRET_NAMESPACES", "default, argocd")]);
    assert_eq!(listing.read("default:app"), texts(&[("password", "hunter2")]));
    assert_eq!(listing.read("default:empty"), texts(&[]));
    fails(listing.read("none"), Fault::Absent, "argocd:none");
    fails(listing.read("private"), Fault::Denied, "Role");
    fails(listing.read("kube-system:app"), Fault::Forbidden, "kube-system");
    fails(
        listing.read("default:../../argocd/secrets/settings"),
        Fault::Misconfigured,
        "NAMESPACE:NAME",
    );
    fails(
        listing.with(&[("KUBERNETES_SERVICE_HOST", "")]).read("app"),
        Fault::Misconfigured,
        "inside a cluster",
    );
}

fn vault_login(cluster: &Kubernetes, account: &TempDir) {
    let vault = Vault::start();
    vault.put("secret/data/app", json!({"k": "v"}));
    vault.allow("reader", "secret/data/app");
    vault.enable_login("cluster", "kubernetes");
    vault.write(
        "auth/cluster/config",
        json!({
            "kubernetes_host": cluster.url(), "token_reviewer_jwt": cluster.admin_token(),
            "kubernetes_ca_cert": std::fs::read_to_string(cluster.ca_file()).unwrap(),
            "disable_local_ca_jwt": true,
        }),
    );
    for (role, policy) in [("team-a", "reader"), ("team-b", "default")] {
        vault.write(&format!("auth/cluster/role/{role}"), json!({
            "bound_service_account_names": "repo-server", "bound_service_account_namespaces": "argocd",
            "token_policies": policy,
        }));
    }
    let sidecar = Sidecar::new(Backend::Vault, vec![("VAULT_ADDR", vault.url())]).with(&[
        ("AVP_AUTH_TYPE", "k8s"),
        ("AVP_MOUNT_PATH", "auth/outranked"),
        ("AVP_K8S_MOUNT_PATH", "auth/cluster"),
        ("AVP_K8S_ROLE", "team-a"),
        ("OUTRIGGER_SERVICE_ACCOUNT_DIR", account.path().to_str().unwrap()),
    ]);
    let read = |settings| sidecar.with(settings).read("secret/data/app");
    assert_eq!(read(&[]), texts(&[("k", "v")]));
    fails(read(&[("AVP_K8S_ROLE", "team-b")]), Fault::Denied, "secret/data/app");
    fails(read(&[("AVP_K8S_ROLE", "team-c")]), Fault::Denied, "invalid role name");
    let other = write(account, "other", &cluster.service_account_token("argocd", "other"));
    fails(
        read(&[("AVP_K8S_TOKEN_PATH", &other)]),
        Fault::Denied,
        "service account name not authorized",
    );
}
