//! A real Kubernetes API server on etcd. Objects are admitted and stored, but no pod ever runs.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::network::{Network, wait_for_port};
use super::{short_tempdir, stdout_of};
use crate::daemon::{Daemon, free_port};
use crate::tools::{self, isolated};

/// A cluster with RBAC and Pod Security admission, and an administrator's `kubectl`.
pub struct Kubernetes {
    _api_server: Daemon,
    _etcd: Daemon,
    port: u16,
    admin_token: String,
    pub(super) network: Network,
    root: TempDir,
}

impl Kubernetes {
    /// Starts it on 127.0.0.1 and waits until it is ready.
    pub fn start() -> Self {
        Self::start_in(Network::Host)
    }

    pub(super) fn start_in(network: Network) -> Self {
        let root = short_tempdir();
        let admin_token = format!("{:032x}", fastrand::u128(..));
        let tokens = format!("{admin_token},admin,admin,system:masters\n");
        fs::write(root.path().join("tokens.csv"), tokens).expect("the tokens are written");
        let mut openssl = isolated(tools::path("openssl"));
        stdout_of(openssl.current_dir(&root).args(["genrsa", "-out", "accounts.key", "2048"]));

        let etcd_port = free_port();
        let etcd_url = format!("http://127.0.0.1:{etcd_port}");
        let mut etcd = network.command(tools::path("etcd"));
        etcd.current_dir(&root)
            .args(["--data-dir=etcd", "--listen-peer-urls=http://127.0.0.1:0"])
            .args(["--listen-client-urls", &etcd_url, "--advertise-client-urls", &etcd_url]);
        let mut etcd = Daemon::start(&mut etcd);
        wait_for_port(&mut etcd, etcd_port);

        let port = free_port();
        let mut api_server = network.command(tools::path("kube-apiserver"));
        api_server.current_dir(&root).args([
            &format!("--etcd-servers={etcd_url}"),
            &format!("--secure-port={port}"),
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--cert-dir=.",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            // With no controller manager, nothing makes default accounts or clears finalizers.
            "--disable-admission-plugins=ServiceAccount",
            "--enable-garbage-collector=false",
        ]);
        let mut api_server = Daemon::start(&mut api_server);
        wait_for_port(&mut api_server, port);

        let cluster =
            Self { _api_server: api_server, _etcd: etcd, port, admin_token, network, root };
        cluster.write_kubeconfig();
        cluster.wait_for(&["get", "--raw=/readyz"]);
        cluster.wait_for(&["get", "namespace", "default"]);
        cluster
    }

    /// The API server's address.
    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    /// A PEM file with which the API server's certificate can be verified.
    pub fn ca_file(&self) -> PathBuf {
        self.root.path().join("apiserver.crt")
    }

    /// A token that may do anything, such as review other tokens for Vault.
    pub fn admin_token(&self) -> &str {
        &self.admin_token
    }

    /// The administrator's configuration.
    pub fn kubeconfig(&self) -> PathBuf {
        self.root.path().join("kubeconfig")
    }

    /// Makes a service account, and its namespace, and returns a token for it.
    pub fn service_account_token(&self, namespace: &str, name: &str) -> String {
        self.apply(&json!({"apiVersion": "v1", "kind": "List", "items": [
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}},
            {"apiVersion": "v1", "kind": "ServiceAccount",
             "metadata": {"name": name, "namespace": namespace}},
        ]}));
        self.run(&["create", "token", name, "--namespace", namespace]).trim().to_owned()
    }

    /// `kubectl` as the administrator, awaiting its arguments.
    pub fn kubectl(&self) -> Command {
        let mut kubectl = self.network.command(tools::path("kubectl"));
        kubectl.env("HOME", self.root.path()).env("KUBECONFIG", self.kubeconfig());
        kubectl
    }

    /// Runs a `kubectl` that must succeed, and returns what it printed.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        stdout_of(self.kubectl().args(args))
    }

    /// Runs `kubectl` with `input`, and returns its stdout or, if it fails, its stderr.
    pub fn feed(&self, args: &[&str], input: &str) -> Result<String, String> {
        let mut kubectl = self.kubectl();
        kubectl.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = kubectl.spawn().expect("kubectl starts");
        let mut stdin = child.stdin.take().expect("a pipe");
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input.as_bytes()));
            child.wait_with_output().expect("kubectl ends")
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    /// Applies YAML text or a JSON value, which must be accepted.
    #[track_caller]
    pub fn apply(&self, manifests: &(impl ToString + ?Sized)) {
        let args = ["apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-"];
        if let Err(refusal) = self.feed(&args, &manifests.to_string()) {
            panic!("kubectl apply failed: {refusal}");
        }
    }

    /// An object, if it exists.
    #[track_caller]
    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<Value> {
        let args = ["get", kind, name, "--namespace", namespace, "--ignore-not-found", "-o=json"];
        serde_json::from_str(&self.run(&args)).ok()
    }

    /// Repeats a `kubectl` until it succeeds.
    pub(super) fn wait_for(&self, args: &[&str]) {
        crate::daemon::eventually(&format!("kubectl {args:?} succeeds"), || {
            self.feed(args, "").is_ok() || {
                std::thread::sleep(std::time::Duration::from_millis(300));
                false
            }
        });
    }

    fn write_kubeconfig(&self) {
        let cluster = json!({"server": self.url(), "certificate-authority": self.ca_file()});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self.admin_token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        fs::write(self.kubeconfig(), config.to_string()).expect("the kubeconfig is written");
    }
}
