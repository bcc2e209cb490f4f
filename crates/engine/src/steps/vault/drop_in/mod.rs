//! `avp generate`: a job that is put together from a command line and the process's variables.

mod checkout;
mod input;
mod source;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use outrigger_config::Project;
use outrigger_config::steps::VaultOptions;
use outrigger_placeholders::Templates;
use outrigger_stores::Stores;
use outrigger_yaml::{Limits, kube};

use self::checkout::Checkout;
pub use self::input::Input;
use super::job::Job;
use super::policy::PROJECTS;
use super::{Error, answers};
use crate::secrets::SecretValues;
use crate::secrets::decrypt::{Grant, Keys};
use crate::steps::ALLOW_EMPTY;
use crate::{Deadline, Environment, ParameterValue, Request};

/// The prefixes of the variables that Argo CD adds to a command's environment.
const OF_REQUEST: [&str; 3] = ["ARGOCD_ENV_", "ARGOCD_APP_", "PARAM_"];

type Projects = BTreeMap<String, Project>;

/// One run of `argocd-vault-plugin generate`, in the working folder.
pub struct Generate {
    /// The manifests.
    pub input: Input,
    /// `-c`.
    pub config_path: Option<PathBuf>,
    /// `-s`.
    pub secret_name: Option<String>,
    /// Files and folders of keys for the `sops` backend, besides the places where sops looks.
    pub keys: Vec<PathBuf>,
    /// The process's variables.
    pub environment: Environment,
}

/// What a run prints.
pub struct Generated {
    /// For stdout.
    pub yaml: String,
    /// For stderr.
    pub warnings: Vec<String>,
}

impl Generate {
    /// Replaces every placeholder, or fails as a whole.
    pub fn run(&self) -> Result<Generated, Error> {
        let (environment, request) = self.variables();
        let checkout = Checkout::around_working_folder(&request)?;
        if checkout.is_argo_cds && self.input.is_empty_stdin() && !allows_empty(&request) {
            return Err(Error::EmptyInput);
        }
        let (documents, mut warnings) = self.input.documents(&checkout)?;

        let projects = projects(&environment)?;
        let grant = match (&projects, request.project()) {
            (None, _) => Grant::Sidecar,
            (Some(projects), name) => name
                .and_then(|name| Some(Grant::Project(name, projects.get(name)?)))
                .unwrap_or(Grant::Nothing(name)),
        };
        let trust = source::Trust::new(&environment, &request, &checkout, projects.as_ref());
        let source = match (&self.config_path, &self.secret_name) {
            (Some(path), _) => Some(trust.file(path)?),
            (None, Some(name)) => trust.secret(name)?,
            (None, None) => None,
        };
        let (stores, deadline) = (Arc::new(Stores::new()), Deadline::after(None));
        let secrets = SecretValues::default();
        let job = Job {
            options: &VaultOptions::default(),
            source,
            environment: &environment,
            request: &request,
            grant,
            folder: checkout.folder.clone(),
            stores: &stores,
            deadline: &deadline,
            secrets: &secrets,
        };
        let keys = OnceCell::new();
        let (documents, more) =
            job.fill(Templates::new(documents, &|_| false), &|settings, path| {
                let keys = keys.get_or_init(|| {
                    Keys::new(
                        self.keys.clone(),
                        settings.values.iter().collect(),
                        Arc::clone(&stores),
                    )
                });
                let bytes = checkout.read_inside(path.as_ref())?;
                answers::decrypt(&keys.decryptor(grant, &deadline, &secrets), path, &bytes)
            })?;
        warnings.extend(more);
        let yaml = documents.iter().map(|document| kube::to_yaml(document) + "---\n").collect();
        Ok(Generated { yaml, warnings })
    }

    /// The sidecar's variables, and the request's.
    fn variables(&self) -> (Environment, Request) {
        let owned =
            self.environment.texts().map(|(name, value)| (name.to_owned(), value.to_owned()));
        let (variables, sidecar): (Vec<_>, Vec<_>) =
            owned.partition(|(name, _)| OF_REQUEST.iter().any(|prefix| name.starts_with(prefix)));
        (sidecar.into_iter().collect(), Request { variables, ..Request::default() })
    }
}

fn allows_empty(request: &Request) -> bool {
    let parameters = request.variable(ParameterValue::VARIABLE).and_then(ParameterValue::parse_all);
    let listed = parameters.unwrap_or_default().into_iter().rfind(|each| each.name == ALLOW_EMPTY);
    let value = listed.and_then(|parameter| parameter.string);
    let value = value.as_deref().or(request.variable("PARAM_ALLOW_EMPTY"));
    value.is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
}

fn projects(environment: &Environment) -> Result<Option<Projects>, Error> {
    let Some(text) = environment.get(PROJECTS) else { return Ok(None) };
    let value = kube::value(text.as_bytes(), &Limits::default())
        .map_err(|error| Error::Projects(format!("line {}: {}", error.line(), error.kind())))?;
    serde_json::from_value(value).map(Some).map_err(|error| Error::Projects(error.to_string()))
}
