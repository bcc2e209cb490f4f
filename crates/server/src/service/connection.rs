//! What each call means at each door, and the match that a connection remembers.

use std::sync::{Arc, Mutex};

use outrigger_config::{Parameter, Plugin};
use outrigger_engine::{Error, Locked, Outcome, Snapshot, Verdict};

use super::dispatch::Job;
use crate::catalog::Catalog;
use crate::doors::Door;
use crate::sidecar::Shared;

pub(super) struct Connection {
    pub shared: Arc<Shared>,
    door: Door,
    /// As it was when the caller came, so that a reload that drops its plugin does not fail it halfway.
    first_catalog: Arc<Catalog>,
    claim: Mutex<Option<Result<Arc<Plugin>, Refusal>>>,
    /// The archive of a match, kept because the next call brings the same one.
    matched_snapshot: Mutex<Option<Arc<Snapshot>>>,
}

/// Why a call fails.
#[derive(Debug, Clone, thiserror::Error)]
pub(super) enum Refusal {
    #[error(transparent)]
    Engine(Arc<Error>),
    #[error(
        "there is no plugin \"{name}\": it has a spec.version, which is part of its name.\n\
         hint: write plugin.name: {full_names} in the Application, or remove spec.version. Then hard-refresh."
    )]
    Versioned { name: String, full_names: String },
    #[error(
        "{0}\nThe application has `plugin: {{}}` and no other sidecar is left to ask; it can also name a plugin in plugin.name."
    )]
    NothingMatched(String),
    #[error(
        "no plugin has matched on this connection: the discovery socket serves a call only after a MatchRepository that succeeded.\n\
         hint: to call a plugin directly, use its own NAME.sock."
    )]
    NoMatchYet,
    #[error(
        "plugin \"{0}\" was removed from the sidecar's configuration.\nhint: refresh the application."
    )]
    Removed(String),
    #[error(
        "outrigger met a bug of its own in this call; the sidecar's log says where.\nhint: please report it."
    )]
    Bug,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Engine(Arc::new(error))
    }
}

impl Refusal {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Engine(error) => error.outcome(),
            Self::NothingMatched(_) => Outcome::Miss,
            _ => Outcome::Failed,
        }
    }
}

impl Connection {
    pub fn new(shared: Arc<Shared>, door: Door) -> Self {
        Self {
            first_catalog: shared.catalog(),
            shared,
            door,
            claim: Mutex::default(),
            matched_snapshot: Mutex::default(),
        }
    }

    /// A named plugin reports no discovery, which saves the repo-server one packing of the repository.
    pub fn is_for_discovery(&self) -> bool {
        matches!(self.door, Door::Discovery(_))
    }

    /// Whose calls these are.
    pub fn plugin(&self) -> Result<Arc<Plugin>, Refusal> {
        match &self.door {
            Door::Discovery(_) => self.claim.locked().clone().unwrap_or(Err(Refusal::NoMatchYet)),
            Door::Named(name) => {
                let current = self.shared.catalog();
                current
                    .named(name)
                    .or(self.first_catalog.named(name))
                    .cloned()
                    .ok_or_else(|| Refusal::Removed(name.clone()))
            }
            Door::Signpost(name) => {
                let versions = self.first_catalog.plugins().filter(|plugin| plugin.name == *name);
                let full_names =
                    versions.map(|plugin| plugin.full_name()).collect::<Vec<_>>().join(" or ");
                Err(Refusal::Versioned { name: name.clone(), full_names })
            }
        }
    }

    /// Discovery fails open: whatever we do not claim, Argo CD renders natively, ciphertext and all.
    /// So where a plugin is wanted or may be, we claim the application and fail in the next call.
    pub fn discover(&self, job: &mut Job) -> Result<bool, Refusal> {
        if !self.is_for_discovery() {
            job.plugin = self.plugin().ok();
            return Ok(false);
        }
        *self.claim.locked() = None;
        let claim = match self.first_match(job) {
            Ok(Ok(plugin)) => Ok(plugin),
            Ok(Err(misses)) => {
                job.unmatched = Some((Outcome::Miss, misses.clone()));
                // Argo CD sends KUBE_VERSION only once it knows that the application is a plugin's.
                let wants_a_plugin = job.call.request().variable("KUBE_VERSION").is_some();
                if !wants_a_plugin || self.shared.folder.has_socket_after(&self.door) {
                    return Ok(false);
                }
                Err(Refusal::NothingMatched(misses))
            }
            Err(error) if error.is_our_limit() => {
                job.unmatched = Some((error.outcome(), error.to_string()));
                Err(error.into())
            }
            Err(error) => return Err(error.into()),
        };
        *self.claim.locked() = Some(claim);
        Ok(true)
    }

    /// The first plugin whose rule matches, or why each one does not.
    fn first_match(&self, job: &mut Job) -> Result<Result<Arc<Plugin>, String>, Error> {
        let snapshot = job.snapshot()?;
        let mut misses = Vec::new();
        for plugin in self.shared.catalog().with_rules() {
            match job.call.judge(plugin, &snapshot)? {
                Verdict::Miss(miss) => misses.push(miss.to_string()),
                Verdict::NoRule => {}
                Verdict::Match(_) => {
                    *self.matched_snapshot.locked() = Some(snapshot);
                    return Ok(Ok(Arc::clone(job.plugin.insert(Arc::clone(plugin)))));
                }
            }
        }
        Ok(Err(misses.join("\n")))
    }

    pub fn generate(&self, job: &mut Job) -> Result<Vec<String>, Refusal> {
        let (plugin, snapshot) = self.receive(job)?;
        if !self.is_for_discovery() {
            job.call.require_match(&plugin, &snapshot)?;
        }
        Ok(job.call.generate(&plugin, &snapshot)?)
    }

    pub fn announce(&self, job: &mut Job) -> Result<Vec<Parameter>, Refusal> {
        let (plugin, snapshot) = self.receive(job)?;
        Ok(job.call.announce(&plugin, &snapshot)?)
    }

    fn receive(&self, job: &mut Job) -> Result<(Arc<Plugin>, Arc<Snapshot>), Refusal> {
        let plugin = self.plugin()?;
        job.plugin = Some(Arc::clone(&plugin));
        let _until_received = self.matched_snapshot.locked().take();
        Ok((plugin, job.snapshot()?))
    }
}
