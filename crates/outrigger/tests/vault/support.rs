//! A Vault with some secrets, a checkout, and ways to run the binary on them.

use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, Weak};

use outrigger_testkit::argocd::{Archive, Launch, Sidecar};
use outrigger_testkit::stores::{Mock, Vault};
use outrigger_testkit::tools;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_outrigger");
/// The application's folder in the checkout.
pub const APP: &str = "apps/web";
pub const PASSWORD: &str = "kX9-qz7Lw2";
pub const DB: &str = "<path:secret/data/db#password>";

/// One Vault for all the tests that are running, since it is slow to start.
fn shared_vault() -> Arc<Vault> {
    static SHARED: Mutex<Weak<Vault>> = Mutex::new(Weak::new());
    let mut shared = SHARED.lock().unwrap();
    shared.upgrade().unwrap_or_else(|| {
        let vault = Arc::new(Vault::start());
        vault.put("secret/data/db", json!({"password": "first"}));
        vault.put("secret/data/db", json!({"password": PASSWORD, "host": "db", "port": 5432}));
        for team in ["team-a", "team-ab", "team-b"] {
            vault.put(&format!("secret/data/{team}/db"), json!({"v": format!("of {team}")}));
        }
        vault.mount("kv", "kv");
        vault.write("kv/old", json!({"v": "from kv 1"}));
        *shared = Arc::downgrade(&vault);
        vault
    })
}

pub struct Bench {
    pub vault: Arc<Vault>,
    /// What the binary is pointed at: it passes requests on to the Vault, and records them.
    pub front: Mock,
    root: TempDir,
}

impl Bench {
    pub fn new() -> Self {
        let vault = shared_vault();
        let bench =
            Self { front: Mock::in_front_of(vault.url()), vault, root: TempDir::new().unwrap() };
        fs::create_dir_all(bench.in_app("")).unwrap();
        bench
    }

    pub fn in_app(&self, path: &str) -> PathBuf {
        self.root.path().join("repo").join(APP).join(path)
    }

    /// Writes a file, by its path from the application's folder.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.in_app(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Writes a file outside the checkout, and returns its absolute path.
    pub fn mount(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.root.path().join(name);
        fs::write(&path, content).unwrap();
        path.to_str().unwrap().to_owned()
    }

    pub fn archive(&self) -> Archive {
        Archive::of_folder(self.root.path().join("repo"))
    }

    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let mut variables = self.vault.variables();
        variables.push(("VAULT_ADDR", self.front.url()));
        variables
    }

    /// `outrigger ARGS` in the application's folder, set up for the Vault.
    pub fn run(&self, args: &[&str]) -> Run {
        let mut command = tools::isolated(BINARY);
        command.args(args).current_dir(self.in_app("")).envs(self.variables());
        Run(command, String::new())
    }

    /// `avp generate -` on a laptop, with a Secret whose one value is `template`.
    pub fn generate(&self, template: &str) -> Run {
        self.run(&["avp", "generate", "-"]).stdin(secret(template))
    }

    /// `render` of the checkout, by a plugin with this `spec`.
    pub fn render(&self, spec: &str) -> Run {
        let plugin = self.mount("plugin.yaml", outrigger_testkit::argocd::plugin_yaml("p", spec));
        self.run(&["render", ".", "--repo", "../..", "--config", &plugin])
    }

    /// A sidecar that is set up for the Vault, with one plugin, `p`.
    pub fn sidecar(&self, spec: &str) -> Launch {
        let launch = Sidecar::outrigger(BINARY).plugin("p", spec);
        self.variables().iter().fold(launch, |launch, (name, value)| launch.env(name, value))
    }
}

/// A run of the binary, and its stdin.
pub struct Run(Command, String);

pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn args(mut self, args: &[&str]) -> Self {
        self.0.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn envs(mut self, variables: Vec<(&str, String)>) -> Self {
        self.0.envs(variables);
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.env_remove(name);
        self
    }

    /// With no settings in its environment.
    pub fn unconfigured(self) -> Self {
        ["AVP_TYPE", "AVP_AUTH_TYPE", "VAULT_ADDR", "VAULT_TOKEN"]
            .into_iter()
            .fold(self, Self::without)
    }

    /// With the variables that tell the drop-in where it is.
    pub fn under_argo_cd(self) -> Self {
        self.env("ARGOCD_APP_NAME", "web").env("ARGOCD_APP_SOURCE_PATH", APP)
    }

    pub fn stdin(self, text: impl ToString) -> Self {
        Self(self.0, text.to_string())
    }

    pub fn output(mut self) -> Output {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(self.1.as_bytes()).and_then(|()| stdin.rewind()).unwrap();
        let output = self.0.stdin(stdin).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        for secret in [PASSWORD, Vault::ROOT_TOKEN] {
            assert!(!stderr.contains(secret), "a secret is on stderr:\n{stderr}");
        }
        Output { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn documents(self) -> Vec<Value> {
        let output = self.output();
        assert_eq!(output.code, Some(0), "{}", output.stderr);
        outrigger_yaml::kube::values(output.stdout.as_bytes(), &Default::default()).unwrap()
    }

    /// What became of the value of a [`secret`].
    #[track_caller]
    pub fn value(self) -> Value {
        value_of(&self.documents())
    }

    /// Checks that it fails with nothing on stdout, a hint, and each of `phrases`.
    #[track_caller]
    pub fn fails_saying(self, phrases: &[&str]) -> String {
        let Output { code, stdout, stderr } = self.output();
        assert_eq!((code, stdout.as_str()), (Some(1), ""), "{stderr}");
        assert_says(&stderr, phrases);
        assert_says(&stderr, &["\nhint: "]);
        stderr
    }
}

pub fn secret(template: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"},
        "stringData": {"v": template},
    })
}

pub fn value_of(documents: &[Value]) -> Value {
    documents[0]["stringData"]["v"].clone()
}

#[track_caller]
pub fn assert_says(message: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(message.contains(phrase), "expected {phrase:?} in:\n{message}");
    }
}

/// A new age identity in a file outside the checkout, and `yaml` as the real sops encrypts it for that.
pub fn encrypted(bench: &Bench, key_name: &str, yaml: &str, flags: &[&str]) -> (String, String) {
    let stdout = |command: &mut Command| {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let key = bench.mount(key_name, stdout(&mut tools::isolated(tools::path("age-keygen"))));
    let recipient = stdout(tools::isolated(tools::path("age-keygen")).args(["-y", &key]));
    let plain = bench.mount("plain.yaml", yaml);
    let mut sops = tools::isolated(tools::path("sops"));
    (key, stdout(sops.args(["encrypt", "--age", recipient.trim()]).args(flags).arg(plain)))
}
