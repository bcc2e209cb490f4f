//! A file for each running call, so that the start after a crash can say what was going on.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use outrigger_engine::Request;
use tempfile::NamedTempFile;

const PREFIX: &str = "outrigger-in-flight-";

/// The file is locked while it is held and removed when dropped. A call does not fail for want of it.
pub(super) fn note(work_dir: &Path, method: &str, request: &Request) -> Option<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix(PREFIX).tempfile_in(work_dir).ok()?;
    file.as_file().lock().ok()?;
    let text =
        format!("{method} for application {} ({})", request.application(), request.shown_path());
    file.write_all(text.as_bytes()).ok()?;
    Some(file)
}

/// The notes whose process is gone; those of a live sidecar that shares the folder are locked.
pub(super) fn take_abandoned(work_dir: &Path) -> Vec<String> {
    let entries = work_dir.read_dir().into_iter().flatten().flatten();
    let notes = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
    let take = |entry: fs::DirEntry| {
        let (mut file, mut text) = (File::open(entry.path()).ok()?, String::new());
        file.try_lock().ok()?;
        file.read_to_string(&mut text).ok()?;
        fs::remove_file(entry.path()).ok()?;
        Some(text)
    };
    notes.filter_map(take).collect()
}
