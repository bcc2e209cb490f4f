//! The keys in force, parsed once and kept until their files change.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use outrigger_sops::{MasterKey, Unwrapped};
use sha2::{Digest, Sha256};

use crate::parse::{Key, parse};
use crate::programs::Gpg;
use crate::sources::{COMMANDS, Content, Reading};
use crate::{DataKey, Session, Sources, age_key, pgp_key};

/// The keys of one set of [`Sources`], over the life of the process.
pub struct KeyStore {
    sources: Arc<Sources>,
    latest: Mutex<Option<Arc<Keyring>>>,
}

impl KeyStore {
    /// Reads nothing yet.
    pub fn new(sources: Sources) -> Self {
        Self { sources: Arc::new(sources), latest: Mutex::default() }
    }

    /// The keys as they are now. It reads every place again, as file times can miss a rotation, but
    /// parses only when some byte has changed. A place that cannot be read is noted, and stops nothing.
    pub fn load(&self) -> Arc<Keyring> {
        let readings = self.sources.read();
        let fingerprint = fingerprint(&readings);
        let mut latest = lock(&self.latest);
        latest.take_if(|keyring| keyring.fingerprint != fingerprint);
        Arc::clone(
            latest.get_or_insert_with(|| {
                Arc::new(Keyring::new(&self.sources, readings, fingerprint))
            }),
        )
    }
}

fn fingerprint(readings: &[Reading]) -> [u8; 32] {
    let mut hash = Sha256::new();
    for Reading { place, content } in readings {
        let (kind, bytes): (u8, &[u8]) = match content {
            Content::Bytes(bytes) => (0, bytes),
            Content::Folder => (1, &[]),
            Content::Absent => (2, &[]),
            Content::Unreadable(reason) => (3, reason.as_bytes()),
        };
        for part in [place.as_bytes(), &[kind], bytes] {
            hash.update(part.len().to_le_bytes());
            hash.update(part);
        }
    }
    hash.finalize().into()
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The keys found at one moment. `Display` lists their public halves and where they were sought.
pub struct Keyring {
    pub(crate) sources: Arc<Sources>,
    /// Each with its place.
    pub(crate) keys: Vec<(Key, String)>,
    problems: Vec<String>,
    searched: Vec<String>,
    vacant: Vec<String>,
    fingerprint: [u8; 32],
    /// Data keys by the hash of their `enc`. They go when the keys that opened them go.
    opened: Mutex<HashMap<[u8; 32], DataKey>>,
}

impl Keyring {
    fn new(sources: &Arc<Sources>, readings: Vec<Reading>, fingerprint: [u8; 32]) -> Self {
        let (mut keys, mut problems, mut searched, mut vacant) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for Reading { place, content } in readings {
            match content {
                Content::Absent => {
                    vacant.push(place);
                    continue;
                }
                Content::Folder => {}
                Content::Unreadable(reason) => problems.push(format!("{place} {reason}")),
                Content::Bytes(bytes) => {
                    for found in parse(&bytes) {
                        match found {
                            Ok(key) => keys.push((key, place.clone())),
                            Err(reason) => problems.push(format!("{place} {reason}")),
                        }
                    }
                }
            }
            // A folder stands for its files.
            if !searched
                .last()
                .is_some_and(|folder: &String| std::path::Path::new(&place).starts_with(folder))
            {
                searched.push(place);
            }
        }
        problems.dedup();
        for command in COMMANDS.into_iter().filter(|_| sources.sops_places) {
            if sources.variable(command).is_some() { &mut searched } else { &mut vacant }
                .push(command.to_owned());
        }
        Self {
            sources: Arc::clone(sources),
            keys,
            problems,
            searched,
            vacant,
            fingerprint,
            opened: Mutex::default(),
        }
    }

    /// Changes whenever the key material does. It says nothing of keys that a program supplies: see
    /// [`Session::used_program`].
    pub fn fingerprint(&self) -> [u8; 32] {
        self.fingerprint
    }

    /// A key service for one request. Any program that it starts is ended once `time_is_up` says so.
    pub fn session(
        self: Arc<Self>,
        time_is_up: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Session {
        Session::new(self, Box::new(time_is_up))
    }

    pub(crate) fn recognizes(&self, wanted: &MasterKey) -> bool {
        self.keys.iter().any(|(key, _)| match (key, wanted) {
            (Key::Age(key), MasterKey::Age { recipient, .. }) => key.is_for(recipient),
            (Key::Pgp(key), MasterKey::Pgp { fingerprint, .. }) => key.is_for(fingerprint),
            _ => false,
        })
    }

    /// Tries the keys that need no other program.
    pub(crate) fn unwrap(&self, wanted: &MasterKey) -> Unwrapped {
        const MOST_REMEMBERED: usize = 4096;
        let (MasterKey::Age { enc, .. } | MasterKey::Pgp { enc, .. }) = wanted else {
            return Unwrapped::NotMine;
        };
        let name: [u8; 32] = Sha256::digest(enc).into();
        if let Some(key) = lock(&self.opened).get(&name) {
            return Unwrapped::Key(key.clone());
        }
        let unwrapped = unwrap_with(self.keys.iter().map(|(key, _)| key), wanted);
        if let Unwrapped::Key(key) = &unwrapped {
            let mut opened = lock(&self.opened);
            if opened.len() >= MOST_REMEMBERED {
                opened.clear();
            }
            opened.insert(name, key.clone());
        }
        unwrapped
    }
}

pub(crate) fn unwrap_with<'a>(
    keys: impl Iterator<Item = &'a Key>,
    wanted: &MasterKey,
) -> Unwrapped {
    match wanted {
        MasterKey::Age { recipient, enc } => age_key::unwrap(
            keys.filter_map(|key| if let Key::Age(key) = key { Some(key) } else { None }),
            recipient,
            enc,
        ),
        MasterKey::Pgp { fingerprint, enc } => pgp_key::unwrap(
            keys.filter_map(|key| if let Key::Pgp(key) = key { Some(key) } else { None }),
            fingerprint,
            enc,
        ),
        _ => Unwrapped::NotMine,
    }
}

impl fmt::Display for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut held: Vec<_> =
            self.keys.iter().map(|(key, place)| format!("{} ({place})", key.public())).collect();
        if held.is_empty() {
            held.push("no key".into());
        }
        let mut searched = self.searched.clone();
        let mut problems = self.problems.clone();
        match (Gpg::find(&self.sources), self.sources.gnupg_home()) {
            (Some(_), _) => searched.push("the keyring of gpg".into()),
            (None, Some(home)) if home.join("private-keys-v1.d").exists() => problems.push(format!(
                "{} is a keyring, but no gpg is installed; supply the output of `gpg --export-secret-keys` instead",
                home.display()
            )),
            (None, _) => {}
        }
        let mut places = Vec::from_iter((!searched.is_empty()).then(|| searched.join(", ")));
        places.extend(
            (!self.vacant.is_empty())
                .then(|| format!("(unset or absent) {}", self.vacant.join(", "))),
        );

        const MOST_LINES: usize = 12;
        let mut lines = Vec::new();
        for (title, items) in
            [("we hold:", &held), ("skipped:", &problems), ("looked in:", &places)]
        {
            let more = items
                .len()
                .checked_sub(MOST_LINES + 1)
                .map(|more| format!("and {} more", more + 1));
            let titles = std::iter::once(title).chain(std::iter::repeat(""));
            lines.extend(
                titles
                    .zip(items.iter().take(MOST_LINES).chain(&more))
                    .map(|(title, item)| format!("{title:>11} {item}")),
            );
        }
        f.write_str(&lines.join("\n"))
    }
}
