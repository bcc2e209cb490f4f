//! Which plugin renders, chosen as Argo CD and the sidecar would choose.

use std::path::Path;

use outrigger_config::Plugin;
use outrigger_engine::{Call, Snapshot, Verdict};

use crate::failure::{self, Failure};

/// The plugins, in the order of discovery.
pub fn load(config: Option<&Path>) -> Result<Vec<Plugin>, Failure> {
    let Some(config) = config else { return Ok(vec![Plugin::built_in()]) };
    if !config.exists() {
        return Err(Failure::usage(format!(
            "{} does not exist.\nhint: check --config.",
            config.display()
        )));
    }
    let mut loaded = outrigger_config::load(config)?;
    loaded.warnings.iter().for_each(failure::warn);
    if loaded.plugins.is_empty() {
        return Err(Failure::new(format!(
            "{} holds no ConfigManagementPlugin.\nhint: name the plugin file itself, or drop --config for the built-in plugin.",
            config.display()
        )));
    }
    loaded.plugins.sort_by_key(Plugin::socket_name);
    Ok(loaded.plugins)
}

pub fn choose<'a>(
    call: &Call,
    plugins: &'a [Plugin],
    wanted: Option<&str>,
    snapshot: &Snapshot,
    explain: bool,
) -> Result<&'a Plugin, Failure> {
    let names = plugins.iter().map(Plugin::full_name).collect::<Vec<_>>().join(", ");
    let candidates: Vec<&Plugin> = plugins
        .iter()
        .filter(|plugin| wanted.is_none_or(|name| plugin.full_name() == name))
        .collect();
    if let (Some(name), []) = (wanted, candidates.as_slice()) {
        return Err(Failure::new(format!(
            "there is no plugin \"{name}\".\nhint: --config gives {names}; a spec.version is part of the name."
        )));
    }
    let (mut chosen, mut misses) = (None, Vec::new());
    for &plugin in &candidates {
        let name = plugin.full_name();
        let verdict = match call.judge(plugin, snapshot) {
            // Only --explain asks the plugins after the chosen one, and it must not change the result.
            Err(error) if chosen.is_some() => {
                failure::inform(error);
                call.release();
                continue;
            }
            other => other?,
        };
        let explanation = match verdict {
            Verdict::Match(how) => {
                chosen = chosen.or(Some(plugin));
                format!("plugin \"{name}\" matches: {how}")
            }
            Verdict::NoRule if candidates.len() == 1 => {
                chosen = Some(plugin);
                format!(
                    "plugin \"{name}\" has no discovery rule, and is used as if the application named it"
                )
            }
            Verdict::NoRule => format!(
                "plugin \"{name}\" has no discovery rule, so it serves only applications that name it"
            ),
            Verdict::Miss(miss) => {
                misses.push(miss.to_string());
                miss.to_string()
            }
        };
        if explain {
            failure::inform(explanation);
        } else if chosen.is_some() {
            break;
        }
    }
    if misses.len() < candidates.len() {
        misses.push(format!("no plugin was discovered, and none was named.\nhint: choose one with --plugin: {names}."));
    }
    chosen.ok_or_else(|| Failure::new(misses.join("\n")))
}
