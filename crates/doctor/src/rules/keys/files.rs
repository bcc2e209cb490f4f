//! The key files that a container names, and whether it has them.

use outrigger_config::shell::Word;

use super::Decrypter;
use crate::model::{Command, Container, Mount, Source};
use crate::source::{below, folder_of, normalize};
use crate::tree::Node;

const KEY_FILE_VARIABLES: [&str; 2] = ["SOPS_AGE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_FILE"];

impl Decrypter<'_> {
    pub(super) fn may_have(&self, path: &Node) -> bool {
        let Some(path) = path.known().filter(|it| it.starts_with('/') && !it.contains('$')) else {
            return true;
        };
        let path = normalize(path);
        let is_listed = |mount: &Mount| match &mount.files {
            Some(files) => {
                files.is_empty() || files.iter().any(|it| below(&path, &it.path).is_some())
            }
            None => true,
        };
        self.container.mount_at(&path).is_some_and(is_listed)
            || self.container.mounts.iter().any(|mount| below(&path, &mount.path).is_some())
            || self.pod.has_identity && path.starts_with("/vault/secrets/")
    }

    /// The mount that makes a folder of a path at which sops wants a file.
    pub(super) fn folder_at(&self, path: &Node) -> Option<&Mount> {
        let mut files = KEY_FILE_VARIABLES.iter().map(|name| self.container.value(name));
        let wants_file = !self.is_outrigger && files.any(|file| file.span == path.span);
        let path = normalize(path.known().filter(|_| wants_file)?);
        self.container.mount_at(&path).filter(|mount| {
            let is_projected = matches!(mount.source, Source::Secret(_) | Source::ConfigMap);
            is_projected && mount.path == path && mount.sub_path.is_empty()
        })
    }
}

pub(super) fn key_paths(container: &Container) -> Vec<Node> {
    let mut paths: Vec<_> =
        KEY_FILE_VARIABLES.iter().map(|it| container.value(it).clone()).collect();
    let lists =
        container.command.flags("--keys").chain([container.value("OUTRIGGER_KEYS").clone()]);
    for list in lists {
        match list.known() {
            Some(text) => {
                paths.extend(text.split(':').map(|it| Node::string(it, list.span.clone())))
            }
            None => paths.push(list),
        }
    }
    paths.retain(|path| path.is_unknown() || !path.text().is_empty());
    paths
}

/// The key files that scripts name, less those that a script may write or test for.
pub(super) fn script_key_paths(container: &Container, commands: &[&Command]) -> Vec<Node> {
    let is_only_named = |path: &str| {
        let all = commands.iter().copied().chain([&container.command, &container.post_start]);
        let calls = all.flat_map(|command| command.script().commands());
        let words = calls.flat_map(|it| it.assignments.iter().chain(&it.words).chain(&it.outputs));
        let mut others = words.filter(|word| key_file(word).is_none()).map(|word| &word.text);
        let writable = ["/tmp", "/var/tmp", "/home", "/dev", "/proc"];
        !writable.iter().any(|folder| below(folder, path).is_some())
            && !others.any(|word| {
                word.contains(folder_of(path))
                    || KEY_FILE_VARIABLES.iter().any(|name| word.contains(name))
            })
    };
    let mut paths = Vec::new();
    for command in commands {
        for word in command.assignments_and_words() {
            let path = key_file(word).filter(|path| is_only_named(path));
            paths.extend(path.map(|path| Node::string(path, command.locate(word.span.clone()))));
        }
    }
    paths
}

/// The path in a word such as `SOPS_AGE_KEY_FILE=PATH`.
fn key_file(word: &Word) -> Option<&str> {
    let (name, path) = word.text.split_once('=')?;
    KEY_FILE_VARIABLES.contains(&name).then_some(path)
}
