//! One source of an Application, or of an ApplicationSet's template.

use super::Plugin;
use crate::tree::Node;

pub(crate) struct Application {
    pub name: Node,
    /// The `plugin` block; null if there is none.
    pub plugin: Node,
    /// Whether the source leaves Argo CD to work out which tool renders it.
    pub names_no_tool: bool,
    pub has_generate_paths: bool,
}

/// An Application itself, or the one that an ApplicationSet makes.
pub(crate) fn application_template(object: &Node) -> Option<&Node> {
    let version = object.get("apiVersion").text();
    match object.kind() {
        _ if !version.is_empty() && !version.starts_with("argoproj.io/") => None,
        "Application" => Some(object),
        "ApplicationSet" => Some(object.at("spec.template")),
        _ => None,
    }
}

/// Argo CD ignores `source` once `sources` has an item.
pub(crate) fn application_sources(application: &Node) -> impl Iterator<Item = &Node> {
    match application.at("spec.sources").items() {
        [] => application.at("spec.source").each().iter(),
        sources => sources.iter(),
    }
}

impl Application {
    pub(super) fn all_in(object: &Node) -> Vec<Self> {
        let Some(template) = application_template(object) else { return Vec::new() };
        let paths = "argocd.argoproj.io/manifest-generate-paths";
        let tools = ["plugin", "helm", "kustomize", "directory", "chart"];
        let of_source = |source: &Node| Self {
            name: object.at("metadata.name").clone(),
            plugin: source.get("plugin").clone(),
            names_no_tool: !source.get("path").is_null()
                && tools.iter().all(|tool| source.get(tool).is_null()),
            has_generate_paths: !template.at("metadata.annotations").get(paths).is_null(),
        };
        application_sources(template).map(of_source).collect()
    }

    pub fn plugin_name(&self) -> &Node {
        self.plugin.get("name")
    }

    /// The names in `plugin.env`.
    pub fn variables(&self) -> impl Iterator<Item = &Node> {
        self.plugin.get("env").each().iter().map(|variable| variable.get("name"))
    }

    /// Whether it names the plugin, or asks for one and leaves the choice to discovery.
    pub fn may_use(&self, plugin: &Plugin) -> bool {
        match self.plugin_name() {
            name if name.is_unknown() => false,
            name if name.text().is_empty() => self.plugin.is_map() && !plugin.discovery.is_empty(),
            name => name.text() == plugin.full_name(),
        }
    }
}
