//! A step's view of the snapshot: read-only, confined, and noting each look, also at what is absent.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Mutex;

use sha2::{Digest as _, Sha256};

use crate::request::Deadline;
use crate::snapshot::{Absent, Body, Digest, Id, Index, Outside, RepoPath, Snapshot, shorten};
use crate::sync::Locked;
use crate::units::Bytes;
use crate::workspace::{FileModes, WorkspaceError, create_entry};

/// A step parses what it reads in memory. Files that are only written out for a tool have no such bound.
const LARGEST_READ: u64 = 128 << 20;

pub(crate) struct Repository<'a> {
    snapshot: &'a Snapshot,
    narrowed_to: Option<RepoPath>,
    deadline: &'a Deadline,
    /// None once the whole repository has been used.
    looks: Mutex<Option<HashSet<Look>>>,
}

/// What a path leads to, or what a folder's entry is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    /// Only in a listing; elsewhere links are followed.
    Link,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Look {
    /// Where the path leads and by which links, or that it leads nowhere.
    Way(RepoPath),
    Contents(RepoPath),
    Listing(RepoPath),
}

impl Look {
    pub fn path(&self) -> &RepoPath {
        let (Self::Way(path) | Self::Contents(path) | Self::Listing(path)) = self;
        path
    }
}

/// Why a file that an application names cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum FileError {
    #[error(
        "{0} does not exist in the repository.\nhint: check the path and its letter case, and that the file is committed."
    )]
    NotFound(RepoPath),
    #[error("{0}.\nhint: an application can use only files of its own repository.")]
    Outside(Outside),
    #[error(
        "{path} was not sent: the manifest-generate-paths annotation is too narrow, and limits this application \
         to {narrowed_to}.\nhint: set it to the value that `outrigger paths APP_DIR` prints."
    )]
    NotSent { path: String, narrowed_to: RepoPath },
    #[error("{0} is a loop of symlinks.\nhint: point the link at a file.")]
    Loop(RepoPath),
    #[error("{0} is a folder, where a file is needed.\nhint: name a file inside it.")]
    NotAFile(RepoPath),
    #[error("{0} is larger than {limit}, the most that a step reads.\nhint: leave the file out.", limit = Bytes(LARGEST_READ))]
    TooLarge(RepoPath),
    #[error("cannot read {path}: {source}.\nhint: check the file's permissions.")]
    Unreadable { path: RepoPath, source: io::Error },
    #[error(transparent)]
    Write(#[from] WorkspaceError),
}

impl<'a> Repository<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        narrowed_to: Option<RepoPath>,
        deadline: &'a Deadline,
    ) -> Self {
        Self { snapshot, narrowed_to, deadline, looks: Mutex::new(Some(HashSet::new())) }
    }

    fn index(&self) -> &'a Index {
        self.snapshot.index()
    }

    /// `relative` as seen from the folder `base`, by the text alone.
    pub fn join(&self, base: &RepoPath, relative: &str) -> Result<RepoPath, FileError> {
        self.below_root(&self.in_full(base).join(relative).map_err(FileError::Outside)?)
    }

    /// A path that starts at the repository's true root, which a narrowed snapshot does not.
    pub fn below_root(&self, path: &RepoPath) -> Result<RepoPath, FileError> {
        let Some(narrowed_to) = &self.narrowed_to else { return Ok(path.clone()) };
        let rest = path
            .as_path()
            .strip_prefix(narrowed_to.as_path())
            .ok()
            .and_then(|rest| RepoPath::root().join(rest).ok());
        rest.ok_or_else(|| FileError::NotSent {
            path: path.to_string(),
            narrowed_to: narrowed_to.clone(),
        })
    }

    /// A path of the snapshot as the repository's author knows it.
    pub fn in_full(&self, path: &RepoPath) -> RepoPath {
        self.narrowed_to
            .as_ref()
            .and_then(|prefix| prefix.join(path.as_path()).ok())
            .unwrap_or_else(|| path.clone())
    }

    /// Where `path` really is, through no link, and whether it is a file or a folder.
    pub fn resolve(&self, path: &RepoPath) -> Result<(RepoPath, Kind), FileError> {
        let id = self.find(path, &mut Vec::new())?;
        Ok((self.index().path(id), self.kind_of(id)))
    }

    /// Whether `folder` has an entry of this name, even a dangling link.
    pub fn has_entry(&self, folder: &RepoPath, name: &str) -> bool {
        let mut links = Vec::new();
        self.find(&folder.child(name.as_ref()), &mut links).is_ok() || !links.is_empty()
    }

    pub fn read(&self, path: &RepoPath) -> Result<Vec<u8>, FileError> {
        let id = self.find(path, &mut Vec::new())?;
        let &Body::File { size, .. } = self.index().body(id) else {
            return Err(FileError::NotAFile(self.in_full(path)));
        };
        if size > LARGEST_READ {
            return Err(FileError::TooLarge(self.in_full(path)));
        }
        self.note(Look::Contents(path.clone()));
        let mut contents = Vec::with_capacity(size as usize);
        self.snapshot
            .copy(id, &mut contents)
            .map_err(|source| FileError::Unreadable { path: self.in_full(path), source })?;
        Ok(contents)
    }

    /// A folder's entries, in the byte order of their names.
    pub fn list(&self, folder: &RepoPath) -> Result<Vec<(OsString, Kind)>, FileError> {
        let id = self.find(folder, &mut Vec::new())?;
        self.note(Look::Listing(folder.clone()));
        Ok(self.entries(id))
    }

    /// Copies a file, or a folder with all that is in it, to its place under `root`. Links on the way
    /// and links inside come along, with their targets. What is already there is left as it is.
    pub fn write(&self, path: &RepoPath, root: &Path) -> Result<(), FileError> {
        let mut pending = Vec::new();
        let id = self.find(path, &mut pending)?;
        // Only the way through these links is wanted, not all that lies behind them.
        pending.drain(..).try_for_each(|link| self.create(link, root))?;
        pending.push(id);
        let mut done = HashSet::new();
        while let Some(id) = pending.pop() {
            let path = self.index().path(id);
            if !done.insert(id) || path.as_path() == Path::new(".git") {
                continue;
            }
            self.create(id, root)?;
            match self.index().body(id) {
                Body::File { .. } => self.note(Look::Contents(path)),
                Body::Folder(children) => {
                    self.note(Look::Listing(path));
                    pending.extend(children);
                }
                Body::Link(_) => {
                    let mut links = Vec::new();
                    pending.extend(self.find(&path, &mut links).ok());
                    links.into_iter().try_for_each(|link| self.create(link, root))?;
                }
            }
        }
        Ok(())
    }

    /// Makes a folder's place under `root`, and the links on the way to it, with nothing in it.
    pub fn write_empty(&self, folder: &RepoPath, root: &Path) -> Result<(), FileError> {
        let mut entries = Vec::new();
        let id = self.find(folder, &mut entries)?;
        entries.into_iter().chain([id]).try_for_each(|id| self.create(id, root))
    }

    /// Copies everything but `.git`. A render that needs this is not remembered.
    pub fn write_all(&self, root: &Path) -> Result<(), FileError> {
        *self.looks.locked() = None;
        self.write(&RepoPath::root(), root)
    }

    fn create(&self, id: Id, root: &Path) -> Result<(), FileError> {
        self.deadline.check().map_err(WorkspaceError::from)?;
        let path = root.join(self.index().path(id).as_path());
        let create = || create_entry(self.snapshot, id, FileModes::Plain, &path);
        let created = create().or_else(|error| match (error.kind(), path.parent()) {
            (io::ErrorKind::NotFound, Some(parent)) => {
                std::fs::create_dir_all(parent).and_then(|()| create())
            }
            (io::ErrorKind::AlreadyExists, _) => Ok(()),
            _ => Err(error),
        });
        Ok(created.map_err(WorkspaceError::from)?)
    }

    fn find(&self, path: &RepoPath, links: &mut Vec<Id>) -> Result<Id, FileError> {
        self.note(Look::Way(path.clone()));
        self.index().follow_noting_links(Id::ROOT, path.as_path(), links).map_err(|absent| {
            match absent {
                Absent::NotFound => FileError::NotFound(self.in_full(path)),
                Absent::Loop => FileError::Loop(self.in_full(path)),
            }
        })
    }

    fn kind_of(&self, id: Id) -> Kind {
        match self.index().body(id) {
            Body::File { .. } => Kind::File,
            Body::Folder(_) => Kind::Folder,
            Body::Link(_) => Kind::Link,
        }
    }

    fn entries(&self, folder: Id) -> Vec<(OsString, Kind)> {
        let children = self.index().children(folder).iter();
        children.map(|&child| (self.index().name(child).to_owned(), self.kind_of(child))).collect()
    }

    fn note(&self, look: Look) {
        if let Some(looks) = self.looks.locked().as_mut() {
            looks.insert(look);
        }
    }

    /// A digest of what a look shows in this snapshot.
    pub(super) fn see(&self, look: &Look) -> Option<Digest> {
        let (index, mut links) = (self.index(), Vec::new());
        let found = index.follow_noting_links(Id::ROOT, look.path().as_path(), &mut links);
        let seen = match look {
            Look::Contents(_) => return self.snapshot.digest(found.ok()?).ok(),
            Look::Listing(_) => format!("{:?}", self.entries(found.ok()?)),
            Look::Way(_) => {
                let links: Vec<_> =
                    links.iter().map(|&link| (index.path(link), index.body(link))).collect();
                format!("{:?}", (found.map(|id| (index.path(id), self.kind_of(id))), links))
            }
        };
        Some(shorten(Sha256::new_with_prefix(seen)))
    }

    pub(super) fn looks(&self) -> Option<HashMap<Look, Digest>> {
        self.looks
            .locked()
            .as_ref()?
            .iter()
            .map(|look| Some((look.clone(), self.see(look)?)))
            .collect()
    }

    /// How many files steps have read or written.
    pub fn files_used(&self) -> usize {
        let contents = |looks: &HashSet<Look>| {
            looks.iter().filter(|look| matches!(look, Look::Contents(_))).count()
        };
        self.looks.locked().as_ref().map_or(0, contents)
    }

    /// How many entries a folder holds, at any depth.
    pub fn count_below(&self, folder: &RepoPath) -> usize {
        fn count(index: &Index, id: Id) -> usize {
            index.children(id).iter().map(|&child| 1 + count(index, child)).sum()
        }
        self.index().follow(Id::ROOT, folder.as_path()).map_or(0, |id| count(self.index(), id))
    }
}
