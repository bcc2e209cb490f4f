//! A git repository in a temporary folder.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Archive, short_tempdir};
use crate::tools::isolated;

/// A checkout of the branch `main`. Changes reach a repo-server once they are committed.
pub struct Repository(TempDir);

impl Repository {
    /// A repository with no files and no commit.
    pub fn empty() -> Self {
        let repository = Self(short_tempdir());
        repository.git(&["init", "--quiet", "--template=", "--initial-branch=main"]);
        repository
    }

    /// Pairs of path and content, committed.
    pub fn of<P: AsRef<str>, C: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, C)>) -> Self {
        let repository = Self::empty();
        for (path, content) in files {
            repository.write(path.as_ref(), content);
        }
        repository.commit();
        repository
    }

    /// Writes a file, with the folders that it needs.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.prepare(path), content).expect("the file is written");
        self
    }

    /// Writes a file that has its run bit.
    pub fn script(&self, path: &str, content: &str) -> &Self {
        self.write(path, content);
        fs::set_permissions(self.path().join(path), fs::Permissions::from_mode(0o755))
            .expect("the mode is set");
        self
    }

    /// Makes a symbolic link.
    pub fn symlink(&self, path: &str, target: &str) -> &Self {
        symlink(target, self.prepare(path)).expect("the link is made");
        self
    }

    /// Commits everything, and returns the commit's hash.
    pub fn commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=Change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Runs git in the checkout, and returns what it printed, trimmed.
    pub fn git(&self, args: &[&str]) -> String {
        let settings = ["user.name=test", "user.email=test@example.com", "gc.auto=0"];
        let mut git = isolated("git");
        git.current_dir(self.path()).args(settings.iter().flat_map(|setting| ["-c", setting]));
        super::stdout_of(git.args(args)).trim().to_owned()
    }

    /// The checkout's folder.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The address from which a repo-server clones it.
    pub fn url(&self) -> String {
        format!("file://{}", self.path().display())
    }

    /// The checkout as it is now, packed as the repo-server would.
    pub fn archive(&self) -> Archive {
        Archive::of_folder(self.path())
    }

    fn prepare(&self, path: &str) -> PathBuf {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().expect("a file has a folder"))
            .expect("the folder is made");
        path
    }
}
