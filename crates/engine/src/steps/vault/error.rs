//! Why placeholders could not be replaced.

use std::io;
use std::path::{Path, PathBuf};

use outrigger_placeholders::Unfilled;
use outrigger_stores::StoreError;

use super::policy::{APPLICATION_SETTINGS, KINDS, PROJECTS, TRUSTED_SOURCES};
use crate::secrets::decrypt;
use crate::steps::{FileError, StreamError};

/// Why the `vault` step or `avp generate` failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error(transparent)]
    Unfilled(#[from] Unfilled),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Input(#[from] StreamError),
    #[error(
        "these resources hold placeholders, but are of a kind that may not: {0}.\n\
         hint: move each value to a kind that the vault step's `kinds`, or {KINDS}, lists."
    )]
    Kinds(String),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Decrypt(#[from] decrypt::Error),
    #[error(
        "{0} is not a SOPS file that holds a map, in YAML or JSON.\n\
         hint: encrypt it with sops; a placeholder names one of its top-level keys."
    )]
    NotSops(String),
    #[error(
        "-s {0:?} belongs to another project.\n\
         hint: name this project's own `settingsSecret`, as {PROJECTS} gives it."
    )]
    OthersSecret(String),
    #[error(
        "the Application sets {0} in plugin.env, which the operator has not allowed.\n\
         hint: remove it and set it on the sidecar; or, to let every Application choose it, list \
         it in the vault step's `applicationSettings` or the sidecar's {APPLICATION_SETTINGS}."
    )]
    UnlistedSettings(String),
    #[error(
        "{} is in the repository and sets {names}, which the operator has not allowed.\n\
         hint: mount the file on the sidecar instead; or list those names in the sidecar's \
         {APPLICATION_SETTINGS}, or the file in {TRUSTED_SOURCES}.", path.display()
    )]
    UnlistedInFile { path: PathBuf, names: String },
    #[error(
        "the Application sets {0}, which its project already decides.\n\
         hint: remove it from plugin.env, or from the project's entry in `projects`."
    )]
    DecidedByProject(String),
    #[error(
        "{flag} {name:?} {why}, and it decides whose credentials are used.\n\
         hint: list it in the sidecar's {TRUSTED_SOURCES}, or make a Secret one project's \
         `settingsSecret` in {PROJECTS}."
    )]
    UntrustedSource { flag: &'static str, name: String, why: String },
    #[error(
        "the project {0:?} is not listed in `projects`, so it gets no secrets.\n\
         hint: add it, with the `secretPaths` that it may read."
    )]
    UnlistedProject(String),
    #[error(
        "`projects` is set but the call names no project, so it gets no secrets.\n\
         hint: Argo CD sends ARGOCD_APP_PROJECT_NAME from 3.0 on; to `render`, pass --project."
    )]
    NoProject,
    #[error(
        "{PROJECTS} is not valid: {0}.\n\
         hint: write it like `spec.projects`, such as {{team-a: {{secretPaths: [secret/data/a]}}}}."
    )]
    Projects(String),
    #[error(
        "AVP_PATH_VALIDATION {0:?} is not a regular expression.\n\
         hint: write it in RE2 syntax, such as ^secret/data/apps/."
    )]
    PathValidation(String),
    #[error(
        "cannot read the settings in {}: {reason}.\n\
         hint: a settings file maps names to values, as .yaml, .yml, .json, .toml or .env.",
        path.display()
    )]
    SettingsFile { path: PathBuf, reason: String },
    #[error(
        "`configPath` {} is not an absolute path.\nhint: name a file that is mounted on the sidecar.",
        .0.display()
    )]
    RelativeConfigPath(PathBuf),
    #[error(
        "cannot read {}: {source}.\nhint: check the path; it is relative to the working folder.",
        path.display()
    )]
    Unreadable { path: PathBuf, source: io::Error },
    #[error(
        "{} is a link that leads out of the repository.\nhint: commit the file itself.",
        .0.display()
    )]
    LinkLeaves(PathBuf),
    #[error(
        "no YAML or JSON files were found in {}.\n\
         hint: names must end in .yaml, .yml or .json; `-` reads stdin.", .0.display()
    )]
    NoFiles(PathBuf),
    #[error("{origin}, {source}")]
    Malformed { origin: String, source: outrigger_yaml::Error },
    #[error(
        "{origin}, line {line}: the document has no `kind`.\n\
         hint: every document must be a Kubernetes object; move values and settings files \
         elsewhere, or pipe in only the manifests."
    )]
    NoKind { origin: String, line: usize },
    #[error(
        "there is no manifest on stdin: the command before this one may have failed, and an \
         empty result can prune the whole application.\n\
         hint: look for that command's error above; if the application is meant to be empty, \
         set its plugin parameter `allow-empty` to `true`."
    )]
    EmptyInput,
}

impl Error {
    pub(super) fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Unreadable { path: path.to_owned(), source }
    }
}
