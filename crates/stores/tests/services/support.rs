//! A caller of the crate, and short ways to say what it should get.

use std::sync::LazyLock;

use outrigger_sops::{KeyService, MasterKey, Unwrapped};
use outrigger_stores::{
    Backend, Deadline, Fault, KvVersion, Secret, SecretRequest, Settings, StoreError, Stores, Value,
};
use outrigger_testkit::stores::{Mock, Response, Variables, fenced_by};
use tempfile::TempDir;

pub type Answer = Result<Secret, StoreError>;

/// Takes whatever a test did not point elsewhere, so that no request can leave this machine.
static FENCE: LazyLock<Mock> = LazyLock::new(|| Mock::start(|_| Response::new(403, "")));

/// One sidecar. Those made from it by [`Sidecar::with`] share its caches.
#[derive(Clone)]
pub struct Sidecar {
    pub stores: std::sync::Arc<Stores>,
    pub settings: Settings,
    backend: Backend,
}

impl Sidecar {
    pub fn new(backend: Backend, variables: Variables) -> Self {
        let settings = fenced_by(&FENCE).into_iter().chain(variables).collect();
        Self { stores: Stores::new().into(), settings, backend }
    }

    /// With more settings; an empty value unsets one.
    pub fn with(&self, variables: &[(&str, &str)]) -> Self {
        let mut sidecar = self.clone();
        variables.iter().for_each(|(name, value)| sidecar.settings.set(*name, *value));
        sidecar
    }

    pub fn read_all(&self, requests: &[SecretRequest], deadline: Deadline<'_>) -> Vec<Answer> {
        self.stores.read(&self.settings, self.backend, requests, deadline)
    }

    pub fn ask(&self, request: SecretRequest) -> Answer {
        self.read_all(&[request], Deadline::none()).remove(0)
    }

    pub fn read(&self, path: &str) -> Answer {
        self.ask(at(path))
    }

    pub fn unwrap(&self, key: &MasterKey, allowed: Option<&[String]>) -> Result<Vec<u8>, String> {
        match self.stores.key_service(&self.settings, allowed, Deadline::none()).unwrap_key(key) {
            Unwrapped::Key(key) => Ok(key.to_vec()),
            Unwrapped::Failed(reason) => Err(reason),
            Unwrapped::NotMine => panic!("{key} is a remote key"),
        }
    }
}

pub fn at(path: &str) -> SecretRequest {
    SecretRequest { path: path.to_owned(), ..SecretRequest::default() }
}

pub fn version_of(path: &str, version: &str) -> SecretRequest {
    SecretRequest { version: Some(version.to_owned()), ..at(path) }
}

pub fn kv1(path: &str) -> SecretRequest {
    SecretRequest { kv_version: KvVersion::V1, ..at(path) }
}

pub fn texts(entries: &[(&str, &str)]) -> Answer {
    Ok(entries.iter().map(|(key, text)| ((*key).to_owned(), Value::from(*text))).collect())
}

/// Asserts a failure of the kind `fault` that says `words`, and returns its text.
#[track_caller]
pub fn fails(answer: Answer, fault: Fault, words: &str) -> String {
    let error = answer.expect_err("a failure");
    let text = error.to_string();
    assert_eq!(error.fault, fault, "{text}");
    assert!(text.contains(words) && text.contains("\nhint: "), "{text}");
    text
}

#[track_caller]
pub fn refuses(unwrapped: Result<Vec<u8>, String>, words: &str) {
    let reason = unwrapped.expect_err("a failure");
    assert!(reason.contains(words), "{reason}");
}

/// Writes `text` into `folder`, and returns the file's path.
pub fn write(folder: &TempDir, name: &str, text: &str) -> String {
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    path.display().to_string()
}

/// Settings for a token login to the mock or Vault at `url`.
pub fn vault_at(url: &str) -> Sidecar {
    let variables =
        [("AVP_AUTH_TYPE", "token"), ("VAULT_TOKEN", "hvs.sidecar"), ("VAULT_ADDR", url)];
    Sidecar::new(Backend::Vault, Vec::new()).with(&variables)
}
