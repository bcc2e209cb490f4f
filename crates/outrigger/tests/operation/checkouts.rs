//! `render` in the checkouts that people have.

use outrigger_testkit::argocd::{Call, Repository, plugin_yaml, short_tempdir, stdout_of};
use outrigger_testkit::tools::isolated;

use crate::*;

fn repository(script: &str) -> Repository {
    Repository::of([
        ("plugin.yaml", plugin_yaml("p", &printing("'$ARGOCD_ENV_TAG'", script))),
        ("web/a", String::new()),
    ])
}

#[test]
fn a_commands_git_does_not_reach_a_worktrees_repository() {
    let (repository, folder) = (repository("git checkout -q --detach"), short_tempdir());
    let worktree = folder.path().join("tree");
    repository.git(&["worktree", "add", "-qb", "feature", worktree.to_str().unwrap()]);
    stdout_of(
        isolated(BINARY)
            .args(["render", "web", "--config", "plugin.yaml", "--env", "TAG=a"])
            .current_dir(&worktree),
    );
    assert_eq!(
        stdout_of(isolated("git").args(["branch", "--show-current"]).current_dir(&worktree)).trim(),
        "feature"
    );
}

#[test]
fn source_overrides_in_the_folder_apply_and_flags_win_over_them() {
    let repository = repository("");
    let render = |flags: &[&str]| {
        stdout_of(
            isolated(BINARY)
                .args(["render", "web", "--config", "plugin.yaml"])
                .args(flags)
                .current_dir(repository.path()),
        )
    };
    repository.write("web/.argocd-source.yaml", "plugin: {env: [{name: TAG, value: general}]}");
    assert!(render(&[]).contains("name: general"));
    repository.write("web/.argocd-source-web.yaml", "plugin: {env: [{name: TAG, value: own}]}");
    assert!(render(&[]).contains("name: own"));
    assert!(render(&["--env", "TAG=flag"]).contains("name: flag"));
}

#[test]
fn a_command_that_fails_in_a_narrowed_archive_names_the_annotation() {
    let sidecar = outrigger().plugin("p", generating("cat ../../base/a.yaml")).start();
    let archive = web();
    let call = Call::new(&archive, "web").env("ARGOCD_APP_SOURCE_PATH", "apps/team/web");
    let error = sidecar.named("p").generate(&call).error();
    assert!(
        error.contains("under apps/team") && error.contains("manifest-generate-paths"),
        "{error}"
    );
}
