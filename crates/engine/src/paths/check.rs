//! Whether an Application's annotation covers all that its sources depend on.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::{Error, Extras, Used, annotation, links, remark_on};
use crate::request::ParameterValue;
use crate::snapshot::{Id, RepoPath, Snapshot};
use crate::steps::helm::values::{self, VALUES_FILES};
use crate::steps::{FileError, gojson};

/// Checks each Application in `manifests` against the checkout at `root`.
/// Returns a remark for each thing that could not be checked.
pub fn check(root: &Path, manifests: &[u8]) -> Result<Vec<String>, Error> {
    let mut applications = gojson::resources(manifests, &outrigger_yaml::Limits::default())?;
    applications.retain(|document| document["kind"] == "Application");
    if applications.is_empty() {
        return Err(Error::NoApplication);
    }
    let mut check = Check {
        root,
        snapshot: Snapshot::of_checkout(root, &RepoPath::root())?,
        remarks: Vec::new(),
        misses: Vec::new(),
    };
    applications.iter().try_for_each(|application| check.application(application))?;
    if check.misses.is_empty() { Ok(check.remarks) } else { Err(Error::Missed(check.misses)) }
}

struct Check<'a> {
    root: &'a Path,
    snapshot: Snapshot,
    remarks: Vec<String>,
    misses: Vec<String>,
}

impl Check<'_> {
    fn application(&mut self, application: &Value) -> Result<(), Error> {
        let name = text(&application["metadata"]["name"]);
        let value = text(&application["metadata"]["annotations"][annotation::NAME]);
        if value.split(';').all(|entry| entry.trim().is_empty()) {
            self.remarks
                .push(format!("{name} has no {}, so every commit refreshes it", annotation::NAME));
            return Ok(());
        }
        let spec = &application["spec"];
        let sources = match items(&spec["sources"]) {
            [] => std::slice::from_ref(
                spec.pointer("/sourceHydrator/drySource").unwrap_or(&spec["source"]),
            ),
            sources => sources,
        };
        let has_several_repositories =
            sources.iter().any(|source| source["repoURL"] != sources[0]["repoURL"]);

        let (mut missed, mut needed) = (Vec::new(), Vec::new());
        for source in sources.iter().filter(|source| text(&source["chart"]).is_empty()) {
            let app = RepoPath::root().join(text(&source["path"])).map_err(FileError::Outside)?;
            if has_several_repositories
                && self.snapshot.index().follow(Id::ROOT, app.as_path()).is_err()
            {
                self.remarks.push(format!(
                    "{name}: {app} is not in this repository, so that source is not checked"
                ));
                continue;
            }
            let mut used = self.used(application, sources, source, &app)?;
            let uncovered = annotation::entries(
                &app,
                used.iter().filter(|file| !annotation::covers(value, &app, &file.path)),
            );
            if !uncovered.is_empty() {
                let uncovered = uncovered.join(", ");
                missed.push(format!(
                    "{uncovered} (as seen from {app}), so a change there would not refresh it"
                ));
            }
            // Only a plugin is sent less than the whole repository.
            if source.get("plugin").is_some() {
                let sent = annotation::folder_sent(&app, annotation::places(value, &app));
                if let Some((link, _)) = links::leaving(self.root, &self.snapshot, &sent).first() {
                    missed.push(format!("the target of the symlink {link}, so the sidecar would refuse what it is sent"));
                }
            }
            links::widen(self.root, &self.snapshot, &app, &mut used);
            self.remarks.extend(remark_on(&self.snapshot, &app));
            needed.extend(annotation::value(&app, &used).split(';').map(str::to_owned));
        }
        if !missed.is_empty() {
            let mut seen = BTreeSet::new();
            needed.retain(|entry| seen.insert(entry.clone()));
            self.misses.push(format!(
                "the annotation of {name} misses {}.\nhint: set {}: \"{}\"",
                missed.join("; and "),
                annotation::NAME,
                needed.join(";")
            ));
        }
        Ok(())
    }

    /// The files of one source, and those that other sources take from it by its `ref`.
    fn used(
        &self,
        application: &Value,
        sources: &[Value],
        source: &Value,
        app: &RepoPath,
    ) -> Result<BTreeSet<Used>, Error> {
        let variables = variables(application, source);
        let variable =
            |name: &str| variables.iter().find(|(key, _)| key == name).map(|(_, value)| *value);
        let prefix = |source: &Value| Some(format!("${}/", source["ref"].as_str()?));
        let is_own = |entry: &String| {
            !sources.iter().filter_map(prefix).any(|prefix| entry.starts_with(&prefix))
        };
        let lent = sources
            .iter()
            .flat_map(values_files)
            .filter_map(|entry| Some(format!("/{}", entry.strip_prefix(&prefix(source)?)?)));
        let extras = Extras {
            values_files: values_files(source).into_iter().filter(is_own).chain(lent).collect(),
            components: texts(&source["kustomize"]["components"]).collect(),
            lends_only: text(&source["path"]).is_empty() && prefix(source).is_some(),
        };
        extras.used(self.root, &self.snapshot, app, &variable)
    }
}

/// From Argo CD's own `helm` block, or from the plugin's parameter.
fn values_files(source: &Value) -> Vec<String> {
    let parameters = items(&source["plugin"]["parameters"])
        .iter()
        .filter(|parameter| parameter["name"] == VALUES_FILES);
    let parameters = parameters
        .filter_map(|parameter| serde_json::from_value::<ParameterValue>(parameter.clone()).ok());
    let set_files = items(&source["helm"]["fileParameters"])
        .iter()
        .map(|parameter| text(&parameter["path"]).to_owned());
    let of_plugin = parameters.filter_map(|parameter| values::entries(&parameter)).flatten();
    texts(&source["helm"]["valueFiles"]).chain(set_files).chain(of_plugin).collect()
}

/// The build variables that are known without a cluster.
fn variables<'a>(application: &'a Value, source: &'a Value) -> Vec<(String, &'a str)> {
    let spec = &application["spec"];
    let own = [
        ("NAME", &application["metadata"]["name"]),
        ("NAMESPACE", &spec["destination"]["namespace"]),
        ("PROJECT_NAME", &spec["project"]),
        ("SOURCE_PATH", &source["path"]),
        ("SOURCE_TARGET_REVISION", &source["targetRevision"]),
    ];
    let own = own.into_iter().map(|(name, value)| (format!("ARGOCD_APP_{name}"), text(value)));
    let env = items(&source["plugin"]["env"]).iter();
    own.chain(
        env.map(|entry| (format!("ARGOCD_ENV_{}", text(&entry["name"])), text(&entry["value"]))),
    )
    .collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn texts(value: &Value) -> impl Iterator<Item = String> {
    items(value).iter().map(|item| text(item).to_owned())
}
