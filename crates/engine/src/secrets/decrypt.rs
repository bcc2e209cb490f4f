//! Opens SOPS files with the keys that a request may use.

use std::path::PathBuf;
use std::sync::Arc;

use outrigger_config::{Plugin, Project};
use outrigger_stores::Stores;
use zeroize::Zeroizing;

use super::SecretValues;
use crate::request::Deadline;
use crate::settings::Environment;

/// Why a file stays closed.
#[derive(Debug, thiserror::Error)]
pub enum Error {}

/// Whose keys and secrets a request may use.
#[derive(Debug, Clone, Copy)]
pub enum Grant<'a> {
    /// The plugin has no `projects`, so everything that the sidecar has.
    Sidecar,
    /// What `projects` lists under this name.
    Project(&'a str, &'a Project),
    /// Nothing: `projects` does not list this project, or the request names none.
    Nothing(Option<&'a str>),
}

impl<'a> Grant<'a> {
    pub(crate) fn of(plugin: &'a Plugin, project: Option<&'a str>) -> Self {
        let Some(projects) = &plugin.projects else { return Self::Sidecar };
        let listed = project.and_then(|name| Some(Self::Project(name, projects.get(name)?)));
        listed.unwrap_or(Self::Nothing(project))
    }
}

/// The keys of a process, kept from one request to the next.
pub struct Keys {}

impl Keys {
    /// Reads nothing until a file needs a key.
    pub fn new(_paths: Vec<PathBuf>, _environment: Environment, _stores: Arc<Stores>) -> Self {
        Self {}
    }

    /// A decryptor for one request, which adds every value that it opens to `secrets`. Making one costs nothing.
    pub fn decryptor<'a>(
        &'a self,
        _grant: Grant<'a>,
        _deadline: &'a Deadline,
        secrets: &'a SecretValues,
    ) -> Decryptor<'a> {
        Decryptor { _secrets: secrets }
    }
}

/// Opens files for one request, with the keys as they were when it first needed them.
pub struct Decryptor<'a> {
    _secrets: &'a SecretValues,
}

impl Decryptor<'_> {
    /// The clear text of a SOPS file, or none for a clear file. `name` gives the format and appears in errors.
    pub fn decrypt_if_encrypted(
        &self,
        _name: &str,
        _bytes: &[u8],
    ) -> Result<Option<Zeroizing<Vec<u8>>>, Error> {
        Ok(None)
    }

    /// Whether any file has been decrypted.
    pub(crate) fn was_used(&self) -> bool {
        false
    }

    /// A digest of the local keys in force, loading them if need be; none once a file was opened by other means.
    pub(crate) fn fingerprint(&self) -> Option<[u8; 32]> {
        None
    }
}
