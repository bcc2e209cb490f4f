//! What symlinks add to an annotation.

use std::collections::BTreeSet;
use std::path::Path;

use super::annotation::{Used, folder_sent};
use crate::snapshot::{Body, Id, RepoPath, Snapshot};

/// What git would report as changed: never a path through a link, and never a folder.
pub fn files_and_links(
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
            if links.insert(link.clone()) {
                pending.extend(target(root, &link));
            }
        }
    }
    (files, links)
}

/// The links in the folder `sent` that lead out of it, each with its target. A sidecar refuses an
/// archive with one of these, whether or not the application uses it.
pub fn leaving(root: &Path, snapshot: &Snapshot, sent: &RepoPath) -> Vec<(RepoPath, RepoPath)> {
    let index = snapshot.index();
    let links = index.ids().filter(|&id| matches!(index.body(id), Body::Link(_)));
    let inside = links.map(|id| index.path(id)).filter(|link| sent.holds(link));
    let with_targets = inside.filter_map(|link| target(root, &link).map(|target| (link, target)));
    with_targets.filter(|(_, target)| !sent.holds(target)).collect()
}

/// Adds entries until no link leaves the folder that is sent.
pub fn widen(root: &Path, snapshot: &Snapshot, app: &RepoPath, used: &mut BTreeSet<Used>) {
    loop {
        let sent = folder_sent(app, used.iter().map(|used| used.path.clone()));
        let Some((_, target)) = leaving(root, snapshot, &sent).pop() else { return };
        // Argo CD resolves the links in an entry, which could lead back inside.
        let mut links = Vec::new();
        let _ = snapshot.index().follow_noting_links(Id::ROOT, target.as_path(), &mut links);
        let path = if links.is_empty() { target } else { folder_sent(&sent, [target]) };
        used.insert(Used { path, stands_alone: true });
    }
}

/// A snapshot shortens chains of links, so only the checkout has the next one.
fn target(root: &Path, link: &RepoPath) -> Option<RepoPath> {
    link.parent().join(root.join(link.as_path()).read_link().ok()?).ok()
}
