//! The files that may hold plugins.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use outrigger_yaml::syntax::Span;

use super::in_file;
use crate::{Diagnostic, DiagnosticKind, Severity};

/// The only file that the stock sidecar reads.
const STOCK_FILE: &str = "plugin.yaml";

pub(super) struct File {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// Whether it is `plugin.yaml`, or was asked for by name.
    pub must_hold_plugin: bool,
}

pub(super) fn list(path: &Path, diagnostics: &mut Vec<Diagnostic>) -> Vec<File> {
    let paths = match candidates(path) {
        Ok(paths) => paths,
        Err(error) => {
            diagnostics.push(unreadable(path, &error));
            return Vec::new();
        }
    };
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    for candidate in paths {
        let must_hold_plugin = candidate == path || candidate.ends_with(STOCK_FILE);
        if candidate.is_dir() {
            let severity = if must_hold_plugin { Severity::Error } else { Severity::Warning };
            diagnostics.push(Diagnostic { severity, ..wrong_sub_path(&candidate) });
        } else if seen.insert(fs::canonicalize(&candidate).unwrap_or_else(|_| candidate.clone())) {
            match fs::read(&candidate) {
                Ok(bytes) => files.push(File { path: candidate, bytes, must_hold_plugin }),
                Err(error) => diagnostics.push(unreadable(&candidate, &error)),
            }
        }
    }
    files
}

fn candidates(path: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(path) {
        Ok(_) if path.ends_with(STOCK_FILE) && !path.join(STOCK_FILE).exists() => {
            return Ok(vec![path.to_owned()]);
        }
        Ok(entries) => entries,
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
            return Ok(vec![path.to_owned()]);
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound && !is_yaml(path) => {
            return Ok(Vec::new());
        }
        Err(error) => return Err(error),
    };
    let mut paths = Vec::new();
    for entry in entries {
        let entry = entry?;
        // A mounted ConfigMap keeps its real files under `..data`, and a link to each beside it.
        if !entry.file_name().as_encoded_bytes().starts_with(b".") && is_yaml(&entry.path()) {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

fn is_yaml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml"))
}

fn wrong_sub_path(path: &Path) -> Diagnostic {
    let message = "this is a directory, which Kubernetes mounts when a `subPath` names no key of the ConfigMap";
    let hint = "set the volume mount's `subPath` to the key under the ConfigMap's `data`";
    in_file(Diagnostic::new(DiagnosticKind::Unreadable, Span::default(), message, hint), path)
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    let message = format!("cannot be read: {error}");
    let hint = "check the path, and that this user may read it";
    in_file(Diagnostic::new(DiagnosticKind::Unreadable, Span::default(), message, hint), path)
}
