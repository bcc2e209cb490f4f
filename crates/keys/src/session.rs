//! One request's use of a keyring: its own keys first, then the programs that may have more.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use outrigger_sops::{KeyService, MasterKey, Unwrapped};

use crate::Keyring;
use crate::keyring::{lock, unwrap_with};
use crate::parse::Key;
use crate::programs::{Gpg, Launcher, keys_from_command};
use crate::sources::COMMANDS;

/// What a key command printed, or why it failed.
type Printed = Arc<Result<Vec<Key>, String>>;

/// The key service of one request.
pub struct Session {
    keyring: Arc<Keyring>,
    time_is_up: Box<dyn Fn() -> bool + Send + Sync>,
    /// By variable and recipient, so that twenty files cost one run.
    printed: Mutex<HashMap<(&'static str, String), Printed>>,
    used_program: AtomicBool,
}

impl Session {
    pub(crate) fn new(
        keyring: Arc<Keyring>,
        time_is_up: Box<dyn Fn() -> bool + Send + Sync>,
    ) -> Self {
        Self {
            keyring,
            time_is_up,
            printed: Mutex::default(),
            used_program: AtomicBool::new(false),
        }
    }

    /// The keys that it started with.
    pub fn keyring(&self) -> &Keyring {
        &self.keyring
    }

    /// Whether a command, a plugin or gpg has supplied a key. Such a key can change or go while
    /// [`Keyring::fingerprint`] stays the same.
    pub fn used_program(&self) -> bool {
        self.used_program.load(Ordering::Relaxed)
    }

    fn ask_programs(&self, wanted: &MasterKey, attempts: &mut Attempts) {
        let sources = &self.keyring.sources;
        let launcher = Launcher { environment: &sources.environment, time_is_up: &self.time_is_up };
        let ask_plugins =
            |keys: &mut dyn Iterator<Item = &Key>, enc: &str, attempts: &mut Attempts| {
                for key in keys {
                    if let Key::Plugin(key) = key {
                        attempts.make(|| key.unwrap(&launcher, enc));
                    }
                }
            };
        match wanted {
            MasterKey::Age { recipient, enc } => {
                ask_plugins(&mut self.keyring.keys.iter().map(|(key, _)| key), enc, attempts);
                for variable in COMMANDS {
                    let Some(command) =
                        sources.variable(variable).filter(|_| attempts.key.is_none())
                    else {
                        continue;
                    };
                    let run =
                        || Arc::new(keys_from_command(&launcher, variable, command, recipient));
                    let printed = Arc::clone(
                        lock(&self.printed)
                            .entry((variable, recipient.clone()))
                            .or_insert_with(run),
                    );
                    match &*printed {
                        Err(reason) => attempts.reasons.push(reason.clone()),
                        Ok(keys) => {
                            attempts.make(|| unwrap_with(keys.iter(), wanted));
                            ask_plugins(&mut keys.iter(), enc, attempts);
                            attempts.reasons.extend(
                                keys.iter().map(|key| format!("{variable} gave {}", key.public())),
                            );
                        }
                    }
                }
            }
            MasterKey::Pgp { enc, .. } => {
                if let Some(gpg) = Gpg::find(sources) {
                    attempts.make(|| gpg.unwrap(&launcher, enc));
                }
            }
            _ => {}
        }
    }
}

impl KeyService for Session {
    fn unwrap_key(&self, key: &MasterKey) -> Unwrapped {
        if key.is_remote() {
            return Unwrapped::NotMine;
        }
        if (self.time_is_up)() {
            return Unwrapped::Failed("time ran out before this key was tried".into());
        }
        let mut attempts = Attempts::default();
        attempts.make(|| self.keyring.unwrap(key));
        if attempts.key.is_none() {
            self.ask_programs(key, &mut attempts);
            self.used_program.fetch_or(attempts.key.is_some(), Ordering::Relaxed);
        }
        attempts.reasons.dedup();
        match attempts.key {
            Some(key) => Unwrapped::Key(key),
            None if attempts.reasons.is_empty() => Unwrapped::NotMine,
            None => Unwrapped::Failed(attempts.reasons.join("\n")),
        }
    }

    fn recognizes(&self, key: &MasterKey) -> bool {
        self.keyring.recognizes(key)
    }
}

/// The first success, and the failures before it.
#[derive(Default)]
struct Attempts {
    key: Option<crate::DataKey>,
    reasons: Vec<String>,
}

impl Attempts {
    fn make(&mut self, attempt: impl FnOnce() -> Unwrapped) {
        match self.key.is_none().then(attempt) {
            Some(Unwrapped::Key(key)) => self.key = Some(key),
            Some(Unwrapped::Failed(reason)) => self.reasons.push(reason),
            Some(Unwrapped::NotMine) | None => {}
        }
    }
}
