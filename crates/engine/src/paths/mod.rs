//! The folders that an application depends on, for `argocd.argoproj.io/manifest-generate-paths`.
//!
//! They come from the walk that a render makes, run dry: it needs no key, no network and no tool.

mod annotation;
mod check;

use std::collections::BTreeSet;
use std::path::Path;

use annotation::Used;
pub use check::check;

use crate::snapshot::{Body, Id, RepoPath, Snapshot, SnapshotError};
use crate::steps::helm::values::{self, ValuesFile, Variables};
use crate::steps::stage::{Stage, StageError, below};
use crate::steps::{FileError, KUSTOMIZATIONS, Repository, helm, kustomize};

/// Why there is no answer, or why the answer is no.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Stage(#[from] StageError),
    #[error(transparent)]
    Kustomize(#[from] kustomize::Error),
    #[error(transparent)]
    Helm(#[from] helm::Error),
    #[error("cannot parse it: {0}")]
    Yaml(#[from] outrigger_yaml::Error),
    #[error(
        "it holds no Application.\nhint: for an ApplicationSet, check what `argocd appset generate` prints."
    )]
    NoApplication,
    #[error("{}", .0.join("\n"))]
    Missed(Vec<String>),
}

/// The annotation's value for the application in the folder `app` of the checkout at `root`.
/// `values_files` are as in the parameter of that name.
pub fn annotation(root: &Path, app: &RepoPath, values_files: &[String]) -> Result<String, Error> {
    let snapshot = Snapshot::of_checkout(root, app)?;
    let used = Extras { values_files: values_files.to_vec(), ..Extras::default() }.used(
        root,
        &snapshot,
        app,
        &|_| None,
    )?;
    Ok(annotation::value(app, &used))
}

/// What an Application adds to the files of its folder.
#[derive(Default)]
struct Extras {
    values_files: Vec<String>,
    /// Argo CD's own `kustomize.components`.
    components: Vec<String>,
    /// Whether the source has no manifests of its own, and is only there for its `ref`.
    lends_only: bool,
}

impl Extras {
    /// Every file that the application in `app` reads, and every link on the way to one.
    fn used(
        &self,
        root: &Path,
        snapshot: &Snapshot,
        app: &RepoPath,
        variable: &Variables,
    ) -> Result<BTreeSet<Used>, Error> {
        let repository = Repository::new(snapshot, None);
        let mut stage = Stage::dry(&repository);
        stage.used.insert(app.clone());
        let as_named = app;
        let (app, _) = repository.resolve(app)?;

        if !self.lends_only {
            survey(&mut stage, &app)?;
        }
        for entry in &self.components {
            let (component, _) = repository.resolve(&repository.join(&app, entry)?)?;
            kustomize::survey(&mut stage, &component, false)?;
        }
        for file in values::find(&stage, &app, &self.values_files, variable, true)? {
            if let ValuesFile::Local(path) = file {
                stage.used.insert(path);
            }
        }
        // A values file that is added later changes the render too.
        let mut awaited = values::places(&stage, &app, &self.values_files, variable)?;
        awaited.retain(|path| repository.resolve(path).is_err());

        let (files, links) = files_and_links(root, snapshot, stage.used);
        let files = files.into_iter().chain(awaited).map(|path| Used { path, stands_alone: false });
        let everything =
            stage.is_uncertain.then(|| Used { path: RepoPath::root(), stands_alone: true });
        Ok(annotation::with_links_sent(as_named, links, files.chain(everything).collect()))
    }
}

/// A folder with both a chart and a kustomization may be rendered by either, or by both.
fn survey(stage: &mut Stage, app: &RepoPath) -> Result<(), Error> {
    let is_chart = stage.repository.has_entry(app, "Chart.yaml");
    if is_chart {
        helm::survey(stage, app)?;
    }
    if KUSTOMIZATIONS.iter().any(|name| stage.repository.has_entry(app, name)) {
        kustomize::survey(stage, app, is_chart)?;
    } else if !is_chart {
        let mut ways = stage.files_below(app)?;
        ways.retain(|way| {
            way.extension()
                .is_some_and(|ending| ending == "yaml" || ending == "yml" || ending == "json")
        });
        stage.used.extend(ways.iter().map(|way| below(app, way)));
    }
    Ok(())
}

/// What git would report as changed: never a path through a link, and never a folder.
fn files_and_links(
    root: &Path,
    snapshot: &Snapshot,
    mut pending: BTreeSet<RepoPath>,
) -> (Vec<RepoPath>, BTreeSet<RepoPath>) {
    let (index, mut files, mut links) = (snapshot.index(), Vec::new(), BTreeSet::new());
    while let Some(path) = pending.pop_first() {
        let mut on_the_way = Vec::new();
        let found = index.follow_noting_links(Id::ROOT, path.as_path(), &mut on_the_way).ok();
        let file = found.filter(|&id| matches!(index.body(id), Body::File { .. }));
        files.extend(file.map(|id| index.path(id)));
        for link in on_the_way.into_iter().map(|id| index.path(id)) {
            // A snapshot shortens chains of links, so only the checkout has the next one.
            if links.insert(link.clone())
                && let Ok(target) = root.join(link.as_path()).read_link()
            {
                pending.extend(link.parent().join(target));
            }
        }
    }
    (files, links)
}
