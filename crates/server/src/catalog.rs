//! The plugins being served.

use std::path::Path;
use std::sync::Arc;

use outrigger_config::{Diagnostic, LoadError, Plugin};

use crate::doors::Door;

/// One reading of the config folder.
#[derive(PartialEq)]
pub(crate) struct Catalog {
    /// In the order of discovery.
    plugins: Vec<Arc<Plugin>>,
    /// Whether the folder had no plugin, so that the built-in one is served.
    pub is_built_in: bool,
}

impl Catalog {
    pub fn load(config: &Path) -> Result<(Self, Vec<Diagnostic>), LoadError> {
        let loaded = outrigger_config::load(config)?;
        let is_built_in = loaded.plugins.is_empty();
        let mut plugins = if is_built_in { vec![Plugin::built_in()] } else { loaded.plugins };
        plugins.sort_by_key(Plugin::socket_name);
        Ok((
            Self { plugins: plugins.into_iter().map(Arc::new).collect(), is_built_in },
            loaded.warnings,
        ))
    }

    pub fn plugins(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.plugins.iter()
    }

    pub fn named(&self, full_name: &str) -> Option<&Arc<Plugin>> {
        self.plugins().find(|plugin| plugin.full_name() == full_name)
    }

    pub fn with_rules(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.plugins().filter(|plugin| plugin.discovery.is_some())
    }

    /// The doors that must be open.
    pub fn doors(&self) -> Vec<Door> {
        let discovery = self.with_rules().next().map(|first| Door::Discovery(first.full_name()));
        self.plugins().map(|plugin| Door::Named(plugin.full_name())).chain(discovery).collect()
    }

    /// The doors that are opened where the name is free.
    pub fn signposts(&self) -> Vec<Door> {
        let versioned = self
            .plugins()
            .filter(|plugin| plugin.version.is_some() && self.named(&plugin.name).is_none());
        versioned.map(|plugin| Door::Signpost(plugin.name.clone())).collect()
    }
}
