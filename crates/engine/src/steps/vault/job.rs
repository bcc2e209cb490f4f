//! Replaces the placeholders of one render.

use outrigger_config::steps::VaultOptions;
use outrigger_placeholders::{Answers, Stored, Templates};
use outrigger_stores::{Backend, Stores};
use serde_json::Value;

use super::Error;
use super::answers::{self, Open};
use super::gate::Gate;
use super::policy::Policy;
use super::settings::{Settings, Source};
use crate::secrets::SecretValues;
use crate::secrets::decrypt::Grant;
use crate::{Deadline, Environment, Interrupted, RepoPath, Request};

/// Everything that a render's secrets depend on, with the operator's apart from the Application's.
pub struct Job<'a> {
    pub options: &'a VaultOptions,
    pub source: Option<Source>,
    /// The sidecar's variables.
    pub environment: &'a Environment,
    pub request: &'a Request,
    pub grant: Grant<'a>,
    /// The application's folder, from the repository's root.
    pub folder: RepoPath,
    pub stores: &'a Stores,
    pub deadline: &'a Deadline,
    pub secrets: &'a SecretValues,
}

impl Job<'_> {
    /// The filled documents, and warnings.
    pub fn fill(
        &self,
        templates: Templates,
        open: Open,
    ) -> Result<(Vec<Value>, Vec<String>), Error> {
        let mut warnings = Vec::new();
        let answers = self.answers(&templates, open, &mut warnings)?;
        let filled = templates.fill(&answers)?;
        warnings.extend(filled.warnings.iter().map(ToString::to_string));
        for stored in answers.values().flatten().flat_map(|secret| secret.values()) {
            match stored {
                Stored::Text(bytes) | Stored::Binary(bytes) => self.secrets.add(bytes),
                other => self.secrets.add_parts(&other.to_json()),
            }
        }
        filled.inserted.iter().for_each(|value| self.secrets.add_parts(value));
        Ok((filled.documents, warnings))
    }

    fn answers(
        &self,
        templates: &Templates,
        open: Open,
        warnings: &mut Vec<String>,
    ) -> Result<Answers, Error> {
        let uses = templates.wanted();
        if uses.is_empty() {
            return Ok(Answers::new());
        }
        let policy = Policy::new(self.options, self.environment, self.grant)?;
        let holders = policy.kinds.as_ref().map(|kinds| templates.holders_besides(kinds));
        if let Some(holders) = holders.filter(|holders| !holders.is_empty()) {
            return Err(Error::Kinds(holders.join(", ")));
        }
        let settings = Settings::of(self, &policy)?;
        if let Some((name, project)) = policy.project
            && project.vault_role.is_some()
            && settings.backend == Backend::Vault
            && settings.get("AVP_AUTH_TYPE").map(str::trim) != Some("k8s")
        {
            warnings.push(format!(
                "the project {name:?} has a `vaultRole`, but only AVP_AUTH_TYPE=k8s logs in with \
                 a role; its `secretPaths` alone keep it apart"
            ));
        }
        answers::read(self, &settings, &Gate::new(&policy, &settings, &self.folder)?, &uses, open)
    }

    /// Makes a call to a store, which ends when the render does.
    pub fn waiting<T>(&self, call: impl FnOnce(outrigger_stores::Deadline) -> T) -> T {
        let deadline = self.deadline;
        let cancelled = || deadline.check() == Err(Interrupted::Cancelled);
        call(outrigger_stores::Deadline::new(deadline.at(), &cancelled))
    }
}
