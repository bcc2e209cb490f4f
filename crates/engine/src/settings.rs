//! What the operator decides for a whole sidecar.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// Everything that the engine knows of its surroundings.
#[derive(Clone)]
pub struct Settings {
    /// Bounds on one call.
    pub limits: Limits,
    /// Where archives and the folders of commands go.
    pub work_dir: PathBuf,
    /// Where pipelines put files that may hold plaintext.
    pub scratch_dir: PathBuf,
    /// Files and folders of keys, besides the places where sops looks.
    pub keys: Vec<PathBuf>,
    /// The cgroup whose memory is watched; none on a laptop.
    pub cgroup_dir: Option<PathBuf>,
    /// A command's folder is recycled when the repository has at least this many entries.
    pub recycle_from_files: usize,
    /// The process's own variables.
    pub environment: Environment,
}

impl Settings {
    /// Settings for a process that makes one call and ends.
    pub fn for_one_call(keys: Vec<PathBuf>) -> Self {
        let mut environment = Environment::of_process();
        // git sets these in a hook, and they would lead a command's git to the real checkout.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
            environment.0.remove(OsStr::new(name));
        }
        Self {
            limits: Limits::default(),
            work_dir: std::env::temp_dir(),
            scratch_dir: std::env::temp_dir(),
            keys,
            cgroup_dir: None,
            recycle_from_files: usize::MAX,
            environment,
        }
    }
}

/// Bounds on one call, each above real use.
#[derive(Debug, Clone)]
pub struct Limits {
    /// The size of an archive's files, unpacked.
    pub max_archive_bytes: u64,
    /// The number of an archive's files, folders and links.
    pub max_files: usize,
    /// The size of a program's output, and of a reply.
    pub max_output_bytes: u64,
    /// Alias expansion and nesting.
    pub yaml: outrigger_yaml::Limits,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_archive_bytes: 4 << 30,
            max_files: 500_000,
            // Argo CD's default limit on a gRPC message.
            max_output_bytes: 100 << 20,
            yaml: outrigger_yaml::Limits::default(),
        }
    }
}

/// A copy of a process's variables. It has no `Debug`, since it holds credentials.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    /// The variables of this process.
    pub fn of_process() -> Self {
        std::env::vars_os().collect()
    }

    /// A variable's value, if it is set and is text.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(OsStr::new(name))?.to_str()
    }

    /// Every variable whose name and value are text.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)))
    }

    /// Sets a variable in this copy.
    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub(crate) fn into_pairs(self) -> Vec<(OsString, OsString)> {
        self.0.into_iter().collect()
    }
}

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}
