//! The tar.gz in which the repo-server sends a repository.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};
use walkdir::WalkDir;

/// A packed repository and the checksum that is claimed for it.
#[derive(Clone)]
pub struct Archive {
    /// What is sent.
    pub bytes: Vec<u8>,
    /// SHA-256, in hex.
    pub checksum: String,
}

impl Archive {
    /// Any bytes, with their true checksum.
    pub fn of_bytes(bytes: Vec<u8>) -> Self {
        Self { checksum: hex::encode(Sha256::digest(&bytes)), bytes }
    }

    /// Everything in `folder`, `.git` included, in the order of Go's `filepath.Walk`.
    pub fn of_folder(folder: impl AsRef<Path>) -> Self {
        let folder = folder.as_ref();
        let mut builder = ArchiveBuilder::new();
        for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
            let entry = entry.expect("the folder can be listed");
            let name = entry.path().strip_prefix(folder).expect("the entry is inside");
            let name = name.to_str().expect("a UTF-8 name");
            let mode = entry.path().symlink_metadata().expect("the entry exists").mode() & 0o7777;
            builder = if entry.file_type().is_dir() {
                builder.entry(EntryType::Directory, name, mode, "")
            } else if entry.file_type().is_symlink() {
                let target = entry.path().read_link().expect("the link reads");
                builder.symlink(name, target.to_str().expect("a UTF-8 target"))
            } else {
                let content = std::fs::read(entry.path()).expect("the file reads");
                builder.file_with_mode(name, mode, content)
            };
        }
        builder.finish()
    }

    /// Pairs of path and content, with the folders that they need.
    pub fn of_files<P: AsRef<str>, C: AsRef<[u8]>>(
        files: impl IntoIterator<Item = (P, C)>,
    ) -> Self {
        let mut files: Vec<_> = files.into_iter().collect();
        files.sort_by_cached_key(|(path, _)| PathBuf::from(path.as_ref()));
        let (mut builder, mut folders) = (ArchiveBuilder::new(), BTreeSet::new());
        for (path, content) in &files {
            let path = path.as_ref();
            for (end, _) in path.match_indices('/') {
                if folders.insert(&path[..end]) {
                    builder = builder.folder(&path[..end]);
                }
            }
            builder = builder.file(path, content);
        }
        builder.finish()
    }
}

/// Writes an archive entry by entry, checking nothing, so that it can be a faulty one.
pub struct ArchiveBuilder(tar::Builder<GzEncoder<Vec<u8>>>);

impl Default for ArchiveBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl ArchiveBuilder {
    /// An archive that holds only the entry `.`, with which Argo CD's begin.
    pub fn new() -> Self {
        Self(tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()))).folder(".")
    }

    /// A folder; its parents are not implied.
    pub fn folder(self, name: &str) -> Self {
        self.entry(EntryType::Directory, name, 0o755, "")
    }

    /// A file with mode 0644.
    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.file_with_mode(name, 0o644, content)
    }

    /// A file with any mode.
    pub fn file_with_mode(self, name: &str, mode: u32, content: impl AsRef<[u8]>) -> Self {
        let content = content.as_ref();
        self.append(header(EntryType::Regular, mode, content.len() as u64), name, "", content)
    }

    /// A file of `size` zeros, which packs to a thousandth of that.
    pub fn zeros(self, name: &str, size: u64) -> Self {
        self.append(header(EntryType::Regular, 0o644, size), name, "", io::repeat(0).take(size))
    }

    /// A symbolic link.
    pub fn symlink(self, name: &str, target: &str) -> Self {
        self.entry(EntryType::Symlink, name, 0o777, target)
    }

    /// An entry of any type that has no content; `target` is for links.
    pub fn entry(self, kind: EntryType, name: &str, mode: u32, target: &str) -> Self {
        self.append(header(kind, mode, 0), name, target, io::empty())
    }

    /// Ends the archive.
    pub fn finish(self) -> Archive {
        Archive::of_bytes(
            self.0.into_inner().and_then(GzEncoder::finish).expect("memory is written"),
        )
    }

    /// Fills in the names directly, because the `tar` crate refuses those that leave the folder.
    /// Like Go, it puts what does not fit the header in a PAX record.
    fn append(mut self, mut header: Header, name: &str, target: &str, content: impl Read) -> Self {
        let raw = header.as_old_mut();
        let mut records = Vec::new();
        for (key, text, field) in
            [("path", name, &mut raw.name), ("linkpath", target, &mut raw.linkname)]
        {
            let fitting = text.len().min(field.len());
            field[..fitting].copy_from_slice(&text.as_bytes()[..fitting]);
            if fitting < text.len() || !text.is_ascii() {
                records.push((key, text.as_bytes()));
            }
        }
        header.set_cksum();
        self.0.append_pax_extensions(records).expect("memory is written");
        self.0.append(&header, content).expect("memory is written");
        self
    }
}

fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_ustar();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(999);
    header.set_gid(999);
    header.set_mtime(1_700_000_000);
    header
}
