//! Puts one entry of a snapshot on disk.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink};
use std::path::Path;

use crate::snapshot::{Body, Id, Index, Snapshot};

/// Which modes files get. Either way the umask applies, as on the stock sidecar.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileModes {
    /// 0644, and 0755 for folders.
    Plain,
    /// Those of the repository: `preserveFileMode`.
    Preserved,
}

impl FileModes {
    pub fn of(self, index: &Index, id: Id) -> u32 {
        match (self, index.body(id)) {
            (_, Body::Link(_)) => 0o777,
            (Self::Plain, Body::Folder(_)) => 0o755,
            (Self::Plain, Body::File { .. }) => 0o644,
            // We must be able to fill it.
            (Self::Preserved, Body::Folder(_)) => index.mode(id) | 0o700,
            (Self::Preserved, Body::File { .. }) => index.mode(id),
        }
    }
}

/// Creates an entry at `path`, where nothing may be yet. A folder is left empty.
pub(crate) fn create_entry(
    snapshot: &Snapshot,
    id: Id,
    modes: FileModes,
    path: &Path,
) -> io::Result<()> {
    let mode = modes.of(snapshot.index(), id);
    match snapshot.index().body(id) {
        Body::Folder(_) => DirBuilder::new().mode(mode).create(path),
        Body::Link(target) => symlink(target, path),
        Body::File { .. } => snapshot
            .copy(id, &mut File::options().write(true).create_new(true).mode(mode).open(path)?),
    }
}
