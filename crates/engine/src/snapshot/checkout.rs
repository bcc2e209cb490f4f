//! A snapshot of a folder on disk, for `render` and `paths`.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Body, Contents, Index, RepoPath, Snapshot, SnapshotError};

impl Snapshot {
    /// The working tree at `root`, less what git ignores and so would never reach Argo CD.
    /// The application's folder `app` is kept even if it is ignored.
    pub fn of_checkout(root: &Path, app: &RepoPath) -> Result<Self, SnapshotError> {
        let mut ignored = ignored_by_git(root);
        if ignored.iter().any(|path| app.as_path().starts_with(path)) {
            ignored.retain(|path| {
                !app.as_path().starts_with(path) && !path.starts_with(app.as_path())
            });
        }
        // In a worktree or a submodule it points at the real repository, which a command's git would change.
        if !root.join(".git").symlink_metadata().is_ok_and(|found| found.is_dir()) {
            ignored.insert(".git".into());
        }
        Self::of_folder(root, &ignored)
    }

    /// Fails if a sidecar would refuse an archive of this snapshot.
    pub fn check_size(
        &self,
        max_files: Option<usize>,
        max_bytes: Option<u64>,
    ) -> Result<(), SnapshotError> {
        match (max_files, max_bytes) {
            (Some(limit), _) if self.index.len() - 1 > limit => {
                Err(SnapshotError::TooManyFiles(limit))
            }
            (_, Some(limit)) if self.bytes > limit => Err(SnapshotError::TooLarge(limit)),
            _ => Ok(()),
        }
    }

    pub(crate) fn of_folder(
        root: &Path,
        left_out: &HashSet<PathBuf>,
    ) -> Result<Self, SnapshotError> {
        let (mut index, mut bytes) = (Index::new(), 0);
        // Last in, first out, to visit entries in the order that the repo-server packs them.
        let mut pending = vec![PathBuf::new()];
        while let Some(name) = pending.pop() {
            let path = root.join(&name);
            let unreadable = |source| SnapshotError::Checkout { path: path.clone(), source };
            let metadata = match path.symlink_metadata() {
                // A build or git's own upkeep may remove a file while we look.
                Err(error) if error.kind() == io::ErrorKind::NotFound && path != root => continue,
                other => other.map_err(unreadable)?,
            };
            let body = if metadata.is_dir() {
                let children = children_last_first(&path).map_err(unreadable)?;
                pending.extend(
                    children
                        .iter()
                        .map(|child| name.join(child))
                        .filter(|child| !left_out.contains(child)),
                );
                Body::Folder(Vec::new())
            } else if metadata.is_symlink() {
                // One in `.git`, such as a hook, may lead anywhere, and Argo CD's own clone has none.
                if name.starts_with(".git") {
                    continue;
                }
                Body::Link(path.read_link().map_err(unreadable)?.into())
            } else if metadata.is_file() {
                bytes += metadata.len();
                Body::File { offset: 0, size: metadata.len() }
            } else {
                continue;
            };
            let mode = metadata.permissions().mode();
            index
                .insert(&name, mode, body)
                .map_err(|reason| SnapshotError::Entry { path: name.clone(), reason })?;
        }
        Ok(Self::new(index, Contents::Checkout(root.to_owned()), bytes))
    }
}

fn children_last_first(folder: &Path) -> io::Result<Vec<std::ffi::OsString>> {
    let mut names =
        folder.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable_by(|a, b| b.cmp(a));
    Ok(names)
}

/// Only git knows which ignored files are tracked all the same. Without git, nothing is left out.
fn ignored_by_git(root: &Path) -> HashSet<PathBuf> {
    if !root.join(".git").exists() {
        return HashSet::new();
    }
    let listed =
        git_ls_files(root, &["--others", "--ignored", "--exclude-standard", "--directory"]);
    let mut ignored: HashSet<PathBuf> = listed.into_iter().collect();
    if root.join(".gitmodules").exists() {
        for entry in git_ls_files(root, &["--stage"]) {
            // A submodule's line is `160000 COMMIT STAGE`, a tab, and its path.
            let line = entry.as_os_str().as_bytes().strip_prefix(b"160000 ");
            if let Some(path) = line.and_then(|line| line.splitn(2, |&byte| byte == b'\t').nth(1)) {
                let submodule = Path::new(OsStr::from_bytes(path));
                let inner = ignored_by_git(&root.join(submodule));
                ignored.extend(inner.iter().map(|path| submodule.join(path)));
            }
        }
    }
    ignored
}

fn git_ls_files(root: &Path, options: &[&str]) -> Vec<PathBuf> {
    let listing = Command::new("git")
        .args(["-c", "core.fsmonitor=false", "ls-files", "-z"])
        .args(options)
        .current_dir(root)
        .stdin(Stdio::null())
        .output();
    let listed = listing.ok().filter(|output| output.status.success());
    let listed = listed.map(|output| output.stdout).unwrap_or_default();
    let names = listed.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).into()).collect()
}
