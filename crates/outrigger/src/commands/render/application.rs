//! The Application that a render stands for: from a file, from flags, or from the folder's name.

use std::path::{Path, PathBuf};

use outrigger_engine::{ParameterValue, RepoPath};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Args;
use crate::commands::checkout::{Checkout, git_root};
use crate::failure::Failure;

/// Where Argo CD usually runs. An Application elsewhere has its namespace before its name.
const CONTROL_NAMESPACES: [&str; 4] = ["", "argocd", "argo-cd", "openshift-gitops"];
/// The longest name that Helm takes for a release.
const LONGEST_NAME: usize = 53;

#[derive(Default)]
pub struct Application {
    pub name: String,
    pub namespace: String,
    pub project: String,
    pub repo_url: String,
    pub target_revision: String,
    pub plugin: Option<String>,
    pub env: Vec<(String, String)>,
    pub parameters: Vec<ParameterValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    metadata: Named,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
    namespace: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    project: String,
    destination: Named,
    source: Option<Source>,
    sources: Vec<Source>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Source {
    #[serde(rename = "repoURL")]
    repo_url: String,
    path: Option<String>,
    target_revision: String,
    plugin: Option<PluginBlock>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PluginBlock {
    name: String,
    env: Vec<Variable>,
    parameters: Vec<ParameterValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Variable {
    name: String,
    value: String,
}

impl Application {
    /// An Application with the folder's name, made valid for Kubernetes.
    pub fn named_after(checkout: &Checkout) -> Self {
        let folder =
            checkout.app.as_path().file_name().or(checkout.root.file_name()).unwrap_or_default();
        let folder = folder.to_string_lossy().to_lowercase();
        let words: Vec<&str> = folder
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let mut name = if words.is_empty() { "app".to_owned() } else { words.join("-") };
        name.truncate(LONGEST_NAME);
        Self {
            name: name.trim_end_matches('-').to_owned(),
            namespace: "default".to_owned(),
            project: "default".to_owned(),
            target_revision: "HEAD".to_owned(),
            ..Self::default()
        }
    }

    pub fn read(
        file: &Path,
        app_dir: Option<&Path>,
        repo: Option<&Path>,
    ) -> Result<(Checkout, Self), Failure> {
        let Manifest { metadata, spec } = parse(file)?;
        // As in Argo CD, `sources` hides `source`.
        let mut sources =
            if spec.sources.is_empty() { spec.source.into_iter().collect() } else { spec.sources };
        let given = app_dir.map(|app_dir| Checkout::around(app_dir, repo)).transpose()?;
        let is_given = |source: &Source| {
            let path = source.path.as_ref().and_then(|path| RepoPath::root().join(path).ok());
            given.as_ref().is_some_and(|checkout| path.as_ref() == Some(&checkout.app))
        };
        for preferred in
            [&is_given as &dyn Fn(&Source) -> bool, &|source| source.plugin.is_some(), &|source| {
                source.path.is_some()
            }]
        {
            if sources.iter().any(preferred) {
                sources.retain(preferred);
            }
        }
        let Ok([source]) = <[Source; 1]>::try_from(sources) else {
            let file = file.display();
            return Err(Failure::usage(format!(
                "{file} has no single source to render.\nhint: give the source's folder as APP_DIR."
            )));
        };
        let checkout =
            given.map_or_else(|| locate(file, source.path.as_deref().unwrap_or("."), repo), Ok)?;
        let (plugin, defaults) = (source.plugin.unwrap_or_default(), Self::named_after(&checkout));
        let or = |given: String, default: String| if given.is_empty() { default } else { given };
        let name = or(metadata.name, defaults.name);
        let at_home = CONTROL_NAMESPACES.contains(&metadata.namespace.as_str());
        let mut application = Self {
            name: if at_home { name } else { format!("{}_{name}", metadata.namespace) },
            namespace: spec.destination.namespace,
            project: or(spec.project, defaults.project),
            repo_url: source.repo_url,
            target_revision: source.target_revision,
            ..Self::default()
        };
        application.take_from(plugin, [true; 3]);
        Ok((checkout, application))
    }

    /// The repo-server merges these files of the application's folder over its source.
    pub fn apply_overrides(&mut self, checkout: &Checkout) -> Result<(), Failure> {
        let folder = checkout.root.join(checkout.app.as_path());
        let files =
            [".argocd-source.yaml".to_owned(), format!(".argocd-source-{}.yaml", self.name)];
        for file in files.iter().map(|name| folder.join(name)).filter(|file| file.is_file()) {
            let mut patch = documents(&file)?.into_iter().next().unwrap_or_default();
            let has =
                ["name", "env", "parameters"].map(|field| patch["plugin"].get(field).is_some());
            let plugin: PluginBlock =
                match patch.get_mut("plugin").filter(|plugin| !plugin.is_null()) {
                    Some(plugin) => typed(&file, plugin.take())?,
                    None => continue,
                };
            self.take_from(plugin, has);
        }
        Ok(())
    }

    /// Takes the name, the variables and the parameters, each if it is wanted.
    fn take_from(&mut self, plugin: PluginBlock, [name, env, parameters]: [bool; 3]) {
        if name {
            self.plugin = Some(plugin.name).filter(|name| !name.is_empty());
        }
        if env {
            self.env =
                plugin.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
        }
        if parameters {
            self.parameters = plugin.parameters;
        }
    }

    /// Flags win over the file.
    pub fn amend(&mut self, args: &Args) -> Result<(), Failure> {
        self.plugin = args.plugin.clone().or(self.plugin.take());
        args.project.iter().for_each(|project| self.project.clone_from(project));
        self.env.extend(
            pairs("--env", &args.env)?
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value.to_owned())),
        );
        let given = pairs("--param", &args.param)?;
        for (name, _) in &given {
            let values: Vec<&str> =
                given.iter().filter(|(other, _)| other == name).map(|(_, value)| *value).collect();
            self.parameters.retain(|parameter| parameter.name != *name);
            self.parameters.push(parameter(name, &values));
        }
        Ok(())
    }
}

fn parse(file: &Path) -> Result<Manifest, Failure> {
    let mut applications = documents(file)?;
    applications.retain(|document| document["kind"] == "Application");
    let [application] = <[_; 1]>::try_from(applications).map_err(|found| {
        let hint = "hint: give --app a file with one `kind: Application`.";
        unreadable(file, format!("it holds {} Applications.\n{hint}", found.len()))
    })?;
    typed(file, application)
}

fn documents(file: &Path) -> Result<Vec<Value>, Failure> {
    let bytes = std::fs::read(file).map_err(|error| {
        Failure::usage(format!("cannot read {}: {error}.\nhint: check the path.", file.display()))
    })?;
    let text = outrigger_yaml::decode(&bytes).map_err(|error| unreadable(file, error))?;
    outrigger_yaml::kube::values(text.as_bytes(), &Default::default())
        .map_err(|error| unreadable(file, error))
}

fn typed<T: DeserializeOwned>(file: &Path, mut value: Value) -> Result<T, Failure> {
    drop_nulls(&mut value);
    serde_json::from_value(value).map_err(|error| {
        unreadable(
            file,
            format!("{error}.\nhint: quote numbers and booleans, as Argo CD requires."),
        )
    })
}

fn unreadable(file: &Path, why: impl std::fmt::Display) -> Failure {
    Failure::new(format!("cannot read {}: {why}", file.display()))
}

/// A key with nothing after it is as good as absent.
fn drop_nulls(value: &mut Value) {
    if let Some(entries) = value.as_object_mut() {
        entries.retain(|_, value| !value.is_null());
        entries.values_mut().for_each(drop_nulls);
    }
    value.as_array_mut().into_iter().flatten().for_each(drop_nulls);
}

/// A source's path may be in the repository that we stand in, or in the Application's own.
fn locate(file: &Path, path: &str, repo: Option<&Path>) -> Result<Checkout, Failure> {
    let path = path.trim_start_matches('/');
    let guesses = [
        git_root(".".as_ref()),
        git_root(file),
        Some(".".into()),
        file.parent().map(Path::to_owned),
    ];
    let guessed = guesses.into_iter().flatten().find(|root| root.join(path).is_dir());
    let root: PathBuf = repo.map(Path::to_owned).or(guessed).unwrap_or_else(|| ".".into());
    Checkout::around(&root.join(path), Some(&root))
}

/// clap's own message would show the text, which may be a secret.
fn pairs<'a>(flag: &str, given: &'a [String]) -> Result<Vec<(&'a str, &'a str)>, Failure> {
    let pairs = given.iter().map(|pair| pair.split_once('=').filter(|(name, _)| !name.is_empty()));
    pairs.collect::<Option<_>>().ok_or_else(|| Failure::usage(format!("{flag} takes NAME=VALUE")))
}

fn parameter(name: &str, values: &[&str]) -> ParameterValue {
    let named = ParameterValue { name: name.to_owned(), ..ParameterValue::default() };
    match values {
        // It stays a string too: only the reader knows whether JSON was meant as text.
        [value] => ParameterValue {
            string: Some((*value).to_owned()),
            array: serde_json::from_str(value).ok(),
            map: serde_json::from_str(value).ok(),
            ..named
        },
        several => ParameterValue {
            array: Some(several.iter().map(ToString::to_string).collect()),
            ..named
        },
    }
}
