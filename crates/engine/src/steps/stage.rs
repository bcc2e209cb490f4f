//! The copy of a repository that a tool works in.
//!
//! It holds only what was asked for, decrypted, as plain files. With no link in it, a path that
//! stays inside by its text stays inside on disk.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use outrigger_sops::Format;
use serde_json::{Map, Value};
use sha2::{Digest as _, Sha256};
use zeroize::Zeroizing;

use super::{Context, FileError, Kind, Repository, gojson};
use crate::secrets::decrypt;
use crate::snapshot::{Digest, RepoPath, shorten};
use crate::workspace::WorkspaceError;

pub(super) type Content = Zeroizing<Vec<u8>>;

/// Why a file cannot be given to a tool.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum StageError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Decrypt(#[from] decrypt::Error),
    #[error(transparent)]
    Write(#[from] WorkspaceError),
    #[error("cannot parse {path}: {source}")]
    Yaml { path: RepoPath, source: outrigger_yaml::Error },
    #[error(
        "{entry} is an absolute path, named in {folder}.\nhint: use a relative path inside the repository."
    )]
    Absolute { entry: String, folder: RepoPath },
    #[error("{path} has `{key}` in two spellings.\nhint: keep one of them.")]
    RepeatedKey { path: RepoPath, key: &'static str },
    #[error("{0} is needed in two forms at once.\nhint: give each use a copy of its own.")]
    Conflict(RepoPath),
    #[error(
        "with its symlinks followed, {0} is more than --max-files or --max-archive-bytes allow.\n\
         hint: remove the links that repeat a folder."
    )]
    TooMuch(RepoPath),
}

impl From<std::io::Error> for StageError {
    fn from(error: std::io::Error) -> Self {
        Self::Write(error.into())
    }
}

pub(crate) struct Stage<'a> {
    pub(crate) repository: &'a Repository<'a>,
    /// The render, and the copy's root. Without them, files are only noted.
    target: Option<(&'a Context<'a>, PathBuf)>,
    limits: crate::Limits,
    placed: HashMap<RepoPath, Digest>,
    pub(super) bytes_written: u64,
    /// Every file that was asked for, by the path that it was asked by.
    pub(crate) used: BTreeSet<RepoPath>,
    /// Whether a render may use other files, which only a tool or the network could name.
    pub(crate) is_uncertain: bool,
}

impl<'a> Stage<'a> {
    /// A copy of `repository` in the folder `name` of the scratch folder.
    pub(super) fn new(
        context: &'a Context<'a>,
        repository: &'a Repository<'a>,
        name: &str,
    ) -> Result<Self, StageError> {
        let target = Some((context, context.scratch()?.join(name)));
        Ok(Self { target, limits: context.limits().clone(), ..Self::dry(repository) })
    }

    /// Notes the files that a render would use, and decrypts, fetches and writes nothing.
    pub(crate) fn dry(repository: &'a Repository<'a>) -> Self {
        Self {
            repository,
            target: None,
            limits: crate::Limits::default(),
            placed: HashMap::new(),
            bytes_written: 0,
            used: BTreeSet::new(),
            is_uncertain: false,
        }
    }

    pub(super) fn context(&self) -> Option<&'a Context<'a>> {
        self.target.as_ref().map(|(context, _)| *context)
    }

    pub(super) fn yaml_limits(&self) -> &outrigger_yaml::Limits {
        &self.limits.yaml
    }

    /// `path` as its author knows it.
    pub(super) fn shown(&self, path: &RepoPath) -> RepoPath {
        self.repository.in_full(path)
    }

    /// Where `path` is in the copy.
    pub(super) fn on_disk(&self, path: &RepoPath) -> PathBuf {
        let root = self.target.as_ref().map_or(Path::new(""), |(_, root)| root);
        root.join(self.shown(path).as_path())
    }

    /// The path that a file in `folder` means by `entry`.
    pub(super) fn named(&self, folder: &RepoPath, entry: &str) -> Result<RepoPath, StageError> {
        if entry.starts_with('/') {
            return Err(StageError::Absolute {
                entry: entry.to_owned(),
                folder: self.shown(folder),
            });
        }
        Ok(self.repository.join(folder, entry)?)
    }

    /// Notes that `path` is used, and gives its bytes as they are in the repository.
    pub(super) fn read_raw(&mut self, path: &RepoPath) -> Result<Vec<u8>, StageError> {
        let bytes = self.repository.read(path)?;
        self.used.insert(path.clone());
        Ok(bytes)
    }

    /// A file in clear. Where its own name gives no SOPS format, the name `used_as` does.
    pub(super) fn read(&mut self, path: &RepoPath, used_as: &str) -> Result<Content, StageError> {
        let bytes = Zeroizing::new(self.read_raw(path)?);
        let Some(context) = self.context() else { return Ok(bytes) };
        let mut name = self.shown(path).to_string();
        let is_one_value = is_binary_envelope(&bytes);
        if Format::of_path(&name) == Format::Binary
            && Format::of_path(used_as) != Format::Binary
            && !is_one_value
        {
            name = format!("{name} as {used_as}");
        }
        let Some(clear) = context.decryptor().decrypt_if_encrypted(&name, &bytes)? else {
            return Ok(bytes);
        };
        // That one value is no longer in one piece once the tool has read it.
        match used_as {
            ".yaml" if is_one_value => {
                // The tool says so if it is not YAML.
                for document in gojson::resources(&clear, self.yaml_limits()).unwrap_or_default() {
                    context.secrets().add_parts(&document);
                }
            }
            ".env" if is_one_value => context.secrets().add_variables(&clear),
            _ => {}
        }
        Ok(clear)
    }

    /// The first document of a file, as a Go program that fills a struct from it reads it.
    pub(super) fn parse(&self, path: &RepoPath, content: &[u8]) -> Result<Value, StageError> {
        outrigger_yaml::kube::value(content, self.yaml_limits())
            .map_err(|source| StageError::Yaml { path: self.shown(path), source })
    }

    /// Refuses a mapping of the file `path` that spells one of `keys` in two ways.
    pub(super) fn check_keys(
        &self,
        path: &RepoPath,
        object: &Value,
        keys: &[&'static str],
    ) -> Result<(), StageError> {
        match gojson::repeated_key(object, keys) {
            Some(key) => Err(StageError::RepeatedKey { path: self.shown(path), key }),
            None => Ok(()),
        }
    }

    /// Writes a file that must have just this content.
    pub(super) fn put(&mut self, path: &RepoPath, content: &[u8]) -> Result<(), StageError> {
        let digest = shorten(Sha256::new_with_prefix(content));
        match self.placed.insert(path.clone(), digest) {
            None => self.write(path, content),
            Some(earlier) if earlier == digest || self.target.is_none() => Ok(()),
            Some(_) => Err(StageError::Conflict(self.shown(path))),
        }
    }

    /// Writes a file as part of a whole folder. It gives way to [`put`](Self::put), before or after.
    pub(super) fn fill(&mut self, path: &RepoPath, content: &[u8]) -> Result<(), StageError> {
        if self.placed.contains_key(path) { Ok(()) } else { self.write(path, content) }
    }

    fn write(&mut self, path: &RepoPath, content: &[u8]) -> Result<(), StageError> {
        let Some(context) = self.context() else { return Ok(()) };
        context.deadline().check().map_err(WorkspaceError::from)?;
        self.bytes_written += content.len() as u64;
        if self.bytes_written > self.limits.max_archive_bytes {
            return Err(StageError::TooMuch(self.shown(&path.parent())));
        }
        let write = || fs::write(self.on_disk(path), content);
        Ok(write()
            .or_else(|_| fs::create_dir_all(self.on_disk(&path.parent())).and_then(|()| write()))?)
    }

    /// Every file below `folder`, through links too, by its path from there.
    pub(crate) fn files_below(&self, folder: &RepoPath) -> Result<Vec<PathBuf>, StageError> {
        let mut files = Vec::new();
        let mut budget = self.limits.max_files;
        // Each folder to list: its path from `folder`, and the real folders that lead to it.
        let mut pending = vec![(PathBuf::new(), vec![self.repository.resolve(folder)?.0])];
        while let Some((way, trail)) = pending.pop() {
            let Some(real) = trail.last() else { continue };
            for (name, _) in self.repository.list(real)? {
                budget =
                    budget.checked_sub(1).ok_or_else(|| StageError::TooMuch(self.shown(folder)))?;
                match self.repository.resolve(&real.child(&name)) {
                    _ if name == ".git" => {}
                    Ok((inner, Kind::Folder)) if trail.contains(&inner) => {}
                    Ok((inner, Kind::Folder)) => {
                        pending.push((way.join(name), [&trail[..], &[inner]].concat()))
                    }
                    // A link that leads nowhere fails if it is read.
                    _ => files.push(way.join(name)),
                }
            }
        }
        Ok(files)
    }
}

/// Whether this is how sops stores a file of no known format.
fn is_binary_envelope(bytes: &[u8]) -> bool {
    serde_json::from_slice::<Map<String, Value>>(bytes)
        .is_ok_and(|fields| fields.keys().eq(["data", "sops"]) && fields["data"].is_string())
}

/// `folder` joined with a path that came from [`Stage::files_below`].
pub(crate) fn below(folder: &RepoPath, way: &Path) -> RepoPath {
    way.iter().fold(folder.clone(), |path, name| path.child(name))
}
