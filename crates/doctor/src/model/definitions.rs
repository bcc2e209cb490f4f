//! Finding the plugins in files, ConfigMaps and settings.

use std::collections::BTreeMap;
use std::ops::Range;

use super::plugin::KIND;
use super::{Origin, Plugin, is_plugin};
use crate::source::base_name;
use crate::tree::{Node, Unreadable};

/// Collects each plugin once, however many overlays or sidecars lead to it.
#[derive(Default)]
pub(super) struct Definitions {
    pub plugins: Vec<Plugin>,
    pub unreadable: Vec<Unreadable>,
    pub seen: BTreeMap<(String, usize, String), Range<usize>>,
}

impl Definitions {
    /// The ids of the plugins that an object holds in its data, or is.
    pub fn in_object(&mut self, object: &Node) -> Vec<usize> {
        if is_plugin(object) {
            let is_local = object.at("metadata.annotations").mentions("local-config");
            return self
                .add(object, if is_local { Origin::File } else { Origin::Resource })
                .collect();
        }
        let mut ids = Vec::new();
        let is_uncreated = object.at("metadata.name").is_null();
        for (key, value) in object.get("data").pairs() {
            let origin = match key.text() {
                _ if object.kind() != "ConfigMap" => break,
                "configManagementPlugins" => Origin::Legacy,
                _ if !value.mentions(KIND) => continue,
                _ if is_uncreated => Origin::UncreatedConfigMap,
                _ => Origin::ConfigMap,
            };
            ids.extend(self.add(value, origin));
        }
        ids
    }

    /// The ids of the plugins in a file that a sidecar loads.
    pub fn in_text(&mut self, text: &Node) -> Range<usize> {
        self.add(text, Origin::ConfigMap)
    }

    pub fn in_file(&mut self, documents: &[Node]) {
        let plugins: Vec<_> = documents.iter().filter(|it| is_plugin(it)).cloned().collect();
        // Beside other objects, in a file by another name, a plugin is not a sidecar's whole config.
        let is_config = plugins.iter().any(|it| base_name(it.span.file_name()) == "plugin.yaml");
        self.push(if is_config { documents } else { &plugins }, Origin::File);
    }

    fn add(&mut self, text: &Node, origin: Origin) -> Range<usize> {
        let content = text.encoded().text().to_owned();
        let key = (text.span.file_name().to_owned(), text.span.range.start, content);
        if let Some(ids) = self.seen.get(&key) {
            return ids.clone();
        }
        let first = self.plugins.len();
        match text.documents() {
            Ok(documents) => self.push(&documents, origin),
            // A script that only mentions the kind is no plugin file.
            Err(_) if origin != Origin::Legacy && !has_kind(text.text()) => {}
            Err(unreadable) => self.unreadable.push(unreadable),
        }
        self.seen.insert(key, first..self.plugins.len());
        first..self.plugins.len()
    }

    fn push(&mut self, documents: &[Node], origin: Origin) {
        if origin == Origin::Legacy {
            for entry in documents.iter().flat_map(Node::items) {
                self.plugins.push(Plugin::new(self.plugins.len(), origin, entry));
            }
            return;
        }
        let mut second_document = documents.get(1).map(|second| second.span.clone());
        for (index, document) in documents.iter().enumerate().filter(|(_, it)| is_plugin(it)) {
            self.plugins.push(Plugin {
                is_first_document: index == 0,
                second_document: second_document.take(),
                ..Plugin::new(self.plugins.len(), origin, document)
            });
        }
    }
}

fn has_kind(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with("kind"))
}
