//! An application's folder on this machine, and the repository around it.

use std::path::{Path, PathBuf};

use outrigger_engine::RepoPath;

use crate::failure::Failure;

pub struct Checkout {
    pub root: PathBuf,
    pub app: RepoPath,
}

impl Checkout {
    /// The root is `repo`, else the enclosing git root, else the folder itself.
    pub fn around(app_dir: &Path, repo: Option<&Path>) -> Result<Self, Failure> {
        let repo = repo.map(real_folder).transpose()?;
        // A path that starts at `repo` is understood too.
        let beneath_repo =
            |folder: &PathBuf| repo.as_ref().is_none_or(|repo| folder.starts_with(repo));
        let from_repo = repo.as_ref().and_then(|repo| real_folder(&repo.join(app_dir)).ok());
        let folder = match (real_folder(app_dir), from_repo) {
            (Ok(folder), _) if beneath_repo(&folder) => folder,
            (_, Some(folder)) => folder,
            (other, None) => other?,
        };
        let root = repo.or_else(|| git_root(&folder)).unwrap_or_else(|| folder.clone());
        let app = folder.strip_prefix(&root).ok().and_then(|path| RepoPath::root().join(path).ok()).ok_or_else(|| {
            let (folder, root) = (folder.display(), root.display());
            Failure::usage(format!("{folder} is outside the repository {root}.\nhint: give --repo a folder above it."))
        })?;
        Ok(Self { root, app })
    }
}

/// The nearest folder, from `path` upwards, that has a `.git`.
pub fn git_root(path: &Path) -> Option<PathBuf> {
    path.canonicalize()
        .ok()?
        .ancestors()
        .find(|folder| folder.join(".git").exists())
        .map(Path::to_owned)
}

fn real_folder(path: &Path) -> Result<PathBuf, Failure> {
    let not_a_folder = || std::io::Error::from(std::io::ErrorKind::NotADirectory);
    let folder = path
        .canonicalize()
        .and_then(|real| if real.is_dir() { Ok(real) } else { Err(not_a_folder()) });
    folder.map_err(|error| {
        Failure::usage(format!(
            "cannot open the folder {}: {error}.\nhint: check the path.",
            path.display()
        ))
    })
}
