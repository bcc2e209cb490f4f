//! One Argo CD, which the stories use in turn: they would see one another's sockets.

use std::fs;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use outrigger_testkit::argocd::{ArgoCd, Launch, Sidecar};

pub const BINARY: &str = env!("CARGO_BIN_EXE_outrigger");

/// Weak, since a static is never dropped: the last story to finish stops the servers.
static SHARED: Mutex<Weak<Mutex<ArgoCd>>> = Mutex::new(Weak::new());

pub fn on_argocd(story: impl FnOnce(&mut ArgoCd)) {
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    let argocd = shared.upgrade().unwrap_or_else(|| Arc::new(Mutex::new(ArgoCd::start())));
    *shared = Arc::downgrade(&argocd);
    drop(shared);

    let mut argocd = argocd.lock().unwrap_or_else(PoisonError::into_inner);
    for entry in fs::read_dir(argocd.sockets()).unwrap() {
        let path = entry.unwrap().path();
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
    }
    story(&mut argocd);
}

pub fn outrigger(argocd: &ArgoCd) -> Launch {
    Sidecar::outrigger(BINARY).sockets_in(argocd.sockets())
}

/// A Secret named `database`.
pub fn secret(password: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: database\n\
         stringData:\n  password: {password}\n"
    )
}

/// The password of the live [`secret`] that an application deployed.
pub fn live_password(argocd: &ArgoCd, application: &str) -> Option<String> {
    let secret = argocd.cluster.get("secret", application, "database")?;
    let password = BASE64_STANDARD.decode(secret["data"]["password"].as_str()?).unwrap();
    Some(String::from_utf8(password).unwrap())
}
