//! A chart's files, as helm gets them.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use super::{Error, schema};
use crate::snapshot::RepoPath;
use crate::steps::stage::{Stage, StageError, below};

/// Copies the chart in `source` to `staged`, with its own and its subcharts' values in clear.
/// Other SOPS files stay as they are: they may be for an environment whose key we lack.
pub fn copy(stage: &mut Stage, source: &RepoPath, staged: &RepoPath) -> Result<(), Error> {
    stage.repository.resolve(source)?;
    if !stage.repository.has_entry(source, "Chart.yaml") {
        return Err(Error::NoChart(stage.shown(source)));
    }
    for way in stage.files_below(source)? {
        let path = below(source, &way);
        let content = if holds_default_values(&way) {
            stage.read(&path, "")?
        } else {
            stage.read_raw(&path)?.into()
        };
        stage.fill(&below(staged, &way), &content)?;
    }
    Ok(())
}

/// `values.yaml`, `charts/NAME/values.yaml`, and so on down.
fn holds_default_values(way: &Path) -> bool {
    let names: Vec<&OsStr> = way.iter().collect();
    let (subcharts, file) = names.as_chunks::<2>();
    file == ["values.yaml"] && subcharts.iter().all(|[folder, _]| *folder == "charts")
}

/// Refuses a chart on disk whose schema, or a subchart's, would have helm read another file.
pub fn check_schemas(chart: &Path) -> Result<(), Error> {
    let mut pending = vec![chart.to_owned()];
    while let Some(folder) = pending.pop() {
        let subcharts = fs::read_dir(folder.join("charts")).into_iter().flatten().flatten();
        for path in subcharts.map(|entry| entry.path()).chain([folder.join(schema::FILE_NAME)]) {
            let name = path.strip_prefix(chart).unwrap_or(&path).display().to_string();
            if path.is_dir() {
                pending.push(path);
            } else if schema::matters(&name) && path.exists() {
                let content = fs::read(&path).map_err(StageError::from)?;
                let found = schema::local_reference(&name, &content);
                if let Some(schema) = found.map_err(|source| Error::PackedChart { name, source })? {
                    return Err(Error::Schema(schema));
                }
            }
        }
    }
    Ok(())
}
