//! A whole Argo CD 3.4.3: Kubernetes, Redis, repo-server, controller and API server.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::network::{Network, wait_for_port};
use super::repo_server::component;
use super::{Kubernetes, RepoServer, Repository, short_tempdir};
use crate::daemon::Daemon;
use crate::tools::{self, Release};

const NAMESPACE: &str = "argocd";
const API_PORT: u16 = 8080;
const CONTROLLER_METRICS_PORT: u16 = 8082;
const PATIENCE: Duration = Duration::from_secs(240);

/// It runs in a loopback-only network namespace, because the controller's metrics cannot be
/// bound to one address. Sidecars stay outside: sockets are files.
pub struct ArgoCd {
    controller: Daemon,
    _api_server: Daemon,
    repo_server: RepoServer,
    /// Where it is installed, and where it deploys.
    pub cluster: Kubernetes,
    home: TempDir,
}

impl ArgoCd {
    /// Starts it, with `env` given to each of Argo CD's servers.
    pub fn start(env: &[(&str, &str)]) -> Self {
        let cluster = Kubernetes::start_in(Network::private());
        let repo_server = RepoServer::start_in(&cluster.network, Release::Current, env);
        install(&cluster);
        let home = short_tempdir();
        std::fs::create_dir(home.path().join("tmp")).expect("the folder is made");
        let start = |name: &str, flags: &[&str]| {
            let redis = repo_server.redis_port;
            let mut command =
                component(&cluster.network, Release::Current, name, home.path(), redis);
            command
                .args(["--repo-server", &format!("127.0.0.1:{}", repo_server.port)])
                .args(["--repo-server-plaintext", "--namespace", NAMESPACE])
                .args(flags)
                .env("KUBECONFIG", cluster.kubeconfig())
                .env("ARGOCD_FAKE_IN_CLUSTER", "true")
                .envs(env.iter().copied());
            Daemon::start(&mut command)
        };
        let mut api_server = start("server", &["--insecure", "--disable-auth"]);
        let mut controller = start("application-controller", &[]);
        wait_for_port(&mut api_server, API_PORT);
        wait_for_port(&mut controller, CONTROLLER_METRICS_PORT);
        Self { controller, _api_server: api_server, repo_server, cluster, home }
    }

    /// The folder in which its repo-server looks for plugins.
    pub fn sockets(&self) -> std::path::PathBuf {
        self.repo_server.sockets()
    }

    /// Creates or changes an Application that syncs and prunes by itself, into a namespace of
    /// its own name. `plugin` is its `spec.source.plugin`.
    pub fn deploy(&self, name: &str, repository: &Repository, path: &str, plugin: Value) {
        self.cluster.apply(&json!({"apiVersion": "v1", "kind": "List", "items": [
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}},
            object("argoproj.io/v1alpha1", "Application", name, "spec", json!({
                "project": "default",
                "source": {"repoURL": repository.url(), "path": path, "plugin": plugin},
                "destination": {"server": "https://kubernetes.default.svc", "namespace": name},
                "syncPolicy": {"automated": {"prune": true, "allowEmpty": true}},
            })),
        ]}));
    }

    /// Asks the API server for a hard refresh, as the UI does, and returns the Application once
    /// the controller has done it.
    pub fn hard_refresh(&self, name: &str) -> Value {
        let mut cli = self.cli();
        let printed = super::stdout_of(cli.args(["app", "get", name, "--hard-refresh", "-o=json"]));
        serde_json::from_str(&printed).expect("argocd prints JSON")
    }

    /// The `argocd` command, talking to the API server.
    pub fn cli(&self) -> Command {
        let mut cli = self.cluster.network.command(tools::path("argocd"));
        cli.env("HOME", self.home.path());
        cli.args(["--plaintext", "--server", &format!("127.0.0.1:{API_PORT}")]);
        cli
    }

    /// Waits until the Application shows an error, and returns its message.
    #[track_caller]
    pub fn error_of(&self, name: &str) -> String {
        self.wait_for(name, |status| {
            let conditions = status["conditions"].as_array()?;
            let error = conditions.iter().find(|it| it["type"] == "ComparisonError")?;
            Some(error["message"].as_str()?.to_owned())
        })
    }

    /// Waits until the cluster holds what the repository's `HEAD` renders to.
    #[track_caller]
    pub fn wait_until_synced(&self, name: &str, repository: &Repository) {
        let head = repository.git(&["rev-parse", "HEAD"]);
        self.wait_for(name, |status| {
            (status["sync"]["status"] == "Synced" && status["sync"]["revision"] == head)
                .then_some(())
        });
    }

    #[track_caller]
    fn wait_for<T>(&self, name: &str, found: impl Fn(&Value) -> Option<T>) -> T {
        let started = Instant::now();
        loop {
            let application = self.cluster.get("application", NAMESPACE, name).expect("it exists");
            if let Some(found) = found(&application["status"]) {
                return found;
            }
            assert!(
                started.elapsed() < PATIENCE,
                "{name} is stuck at {:#}\n{}",
                application["status"],
                self.controller.log()
            );
            std::thread::sleep(Duration::from_millis(500));
        }
    }
}

/// What Argo CD's manifests would create, with schemaless definitions, which is all it needs.
fn install(cluster: &Kubernetes) {
    let list = |items: &[Value]| json!({"apiVersion": "v1", "kind": "List", "items": items});
    let definitions = ["Application", "AppProject", "ApplicationSet"].map(|kind| {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.argoproj.io")},
            "spec": {
                "group": "argoproj.io",
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1alpha1", "served": true, "storage": true,
                              "schema": {"openAPIV3Schema": schema}}],
            },
        })
    });
    cluster.apply(&list(&definitions));
    cluster.wait_for(&["get", "applications,appprojects,applicationsets"]);
    let key = format!("{:032x}", fastrand::u128(..));
    let anything =
        json!({"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]});
    cluster.apply(&list(&[
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}),
        object("v1", "ConfigMap", "argocd-cm", "data", json!({})),
        object("v1", "Secret", "argocd-secret", "stringData", json!({"server.secretkey": key})),
        object("argoproj.io/v1alpha1", "AppProject", "default", "spec", anything),
    ]));
}

fn object(api_version: &str, kind: &str, name: &str, field: &str, content: Value) -> Value {
    let labels = json!({"app.kubernetes.io/part-of": "argocd"});
    json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name, "namespace": NAMESPACE, "labels": labels},
        field: content,
    })
}
