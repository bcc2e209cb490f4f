//! Files and folders.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use outrigger_config::{DiagnosticKind, Plugin, load};
use outrigger_testkit::argocd::plugin_yaml;
use tempfile::TempDir;

use crate::report;

const OTHER_KIND: &str = "apiVersion: v1\nkind: ConfigMap\n";

fn plugin(name: &str) -> String {
    plugin_yaml(name, "pipeline: [auto]")
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

fn names(path: &Path) -> Vec<String> {
    load(path).unwrap().plugins.iter().map(Plugin::full_name).collect()
}

fn refusal(files: &[(&str, &str)]) -> String {
    let folder = folder(files);
    let prefix = format!("{}/", folder.path().display());
    load(folder.path()).unwrap_err().to_string().replace(&prefix, "")
}

#[test]
fn every_plugin_of_every_yaml_file_is_served_in_name_order() {
    let several = format!("---\n{}---\n{OTHER_KIND}---\n{}---\n", plugin("z"), plugin("w"));
    let folder = folder(&[
        ("plugin.yaml", &several),
        ("a.yml", &plugin("x")),
        ("other.yaml", OTHER_KIND),
        ("plugin.yaml.bak", &plugin("old")),
        ("below/plugin.yaml", &plugin("below")),
    ]);
    assert_eq!(names(folder.path()), ["x", "z", "w"]);
    assert_eq!(names(&folder.path().join("a.yml")), ["x"]);
}

#[test]
fn a_mounted_config_map_gives_each_plugin_once() {
    let folder = folder(&[("..2026_01_01/a.yaml", &plugin("a"))]);
    symlink("..2026_01_01", folder.path().join("..data")).unwrap();
    symlink("..data/a.yaml", folder.path().join("a.yaml")).unwrap();
    symlink("a.yaml", folder.path().join("plugin.yaml")).unwrap();
    assert_eq!(names(folder.path()), ["a"]);
}

#[test]
fn a_missing_or_empty_folder_has_no_plugins_but_a_missing_file_is_an_error() {
    let empty = folder(&[]);
    assert!(names(empty.path()).is_empty());
    assert!(names(&empty.path().join("missing")).is_empty());
    assert!(load(&empty.path().join("missing.yaml")).is_err());
}

#[test]
fn plugin_yaml_must_hold_a_plugin() {
    assert!(refusal(&[("plugin.yaml", OTHER_KIND)]).contains("plugin.yaml:2:1: kind should be"));
    assert!(refusal(&[("plugin.yaml", "")]).contains("holds no ConfigManagementPlugin"));
    assert!(refusal(&[("plugin.yaml/x", "")]).contains("`subPath`"));
}

#[test]
fn a_slip_in_the_kind_does_not_hide_a_plugin() {
    let slipped = plugin("a").replace("Plugin", "Plugins");
    assert!(refusal(&[("a.yaml", &slipped)]).contains("a.yaml:2:1: kind should be"));
}

#[test]
fn a_broken_file_only_stops_the_start_if_it_may_hold_a_plugin() {
    let beside = folder(&[("plugin.yaml", &plugin("a")), ("template.yaml", "a: b: c")]);
    assert!(
        report(&load(beside.path()).unwrap().warnings).contains("template.yaml:1:5: passed over")
    );
    assert!(refusal(&[("b.yaml", &(plugin("b") + "a: b: c"))]).contains("b.yaml:7:5: "));
}

#[test]
fn faults_of_all_files_come_in_one_run() {
    let versioned = plugin_yaml("a", "version: v1\npipeline: [auto]");
    let long = plugin(&"n".repeat(120));
    let error = refusal(&[("1.yaml", &versioned), ("2.yaml", &plugin("a-v1")), ("3.yaml", &long)]);
    assert!(
        error
            .contains("2.yaml:4:3: the socket a-v1.sock already belongs to the plugin at 1.yaml:4")
    );
    assert!(error.contains("3.yaml:4:3: the plugin's name is too long"), "{error}");
}

fn warnings(specs: &[&str]) -> Vec<(DiagnosticKind, usize)> {
    let plugins = specs.iter().enumerate().map(|(n, spec)| plugin_yaml(&format!("p{n}"), spec));
    let folder = folder(&[("plugin.yaml", &plugins.collect::<Vec<_>>().join("---\n"))]);
    load(folder.path()).unwrap().warnings.iter().map(|w| (w.kind, w.span.start.line)).collect()
}

#[test]
fn a_pipe_without_pipefail_gets_a_warning() {
    use DiagnosticKind::UnguardedPipe;
    let piped = "{command: [sh, -c, 'helm template . | avp generate -']}";
    let spec = format!("init: {piped}\npipeline:\n- auto\n- exec: {piped}");
    assert_eq!(warnings(&[&spec]), [(UnguardedPipe, 6), (UnguardedPipe, 9)]);
    assert_eq!(warnings(&[&format!("generate: {piped}")]), [(UnguardedPipe, 6)]);
    assert_eq!(warnings(&["generate: {command: [bash, -c, 'set -o pipefail; a | b']}"]), []);
}

#[test]
fn a_command_beside_projects_gets_a_warning() {
    use DiagnosticKind::CommandBesideProjects;
    let (command, guarded) = ("generate: {command: [a]}", "pipeline: [auto]\nprojects: {a: {}}");
    assert_eq!(warnings(&[guarded]), []);
    assert_eq!(warnings(&[command, guarded]), [(CommandBesideProjects, 6)]);
    assert_eq!(
        warnings(&["pipeline: [exec: {command: [a]}]", guarded]),
        [(CommandBesideProjects, 6)]
    );
}
