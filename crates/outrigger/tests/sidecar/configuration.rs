//! The configuration folder, as the sidecar reads it at start.

use outrigger_testkit::argocd::{generating, plugin_yaml, shell};

use crate::support::*;

#[test]
fn with_no_configuration_the_plugin_outrigger_renders_with_no_other_program() {
    let sidecar = outrigger().only_chosen_tools().start();
    assert_eq!(names(&sidecar.named("outrigger").generate(&call(&web())).ok()), ["web"]);
}

#[test]
fn every_plugin_in_every_yaml_file_is_served() {
    let plugin = |name| plugin_yaml(name, &generating(&print_config_map(name)));
    let sidecar = outrigger()
        .config(&format!("{}---\n{}", plugin("one"), plugin("two")))
        .file("config/more.yml", plugin("three"))
        .file("config/notes.txt", "not: [yaml")
        .start();
    for name in ["one", "two", "three"] {
        assert_eq!(names(&sidecar.named(name).generate(&call(&web())).ok()), [name]);
    }
}

#[test]
fn init_runs_first_in_the_same_folder_and_its_output_is_discarded() {
    let init = shell("echo 'not: [yaml'; sed s/web/prepared/ cm.yaml > made.yaml");
    let spec = format!("init: {init}\ngenerate: {{command: [cat], args: [made.yaml]}}");
    let sidecar = outrigger().plugin(PLUGIN, spec).start();
    assert_eq!(names(&generate(&sidecar, &web()).ok()), ["prepared"]);
}

#[test]
fn an_invalid_plugin_stops_the_start_even_beside_a_valid_one() {
    for (broken, fact) in [
        (plugin_yaml("broken", "version: v1"), "generate"),
        (plugin_yaml("broken", "pipeline: [kustomise]"), "kustomise"),
        (plugin_yaml(PLUGIN, &generating("true")), PLUGIN),
        (plugin_yaml("broken", "generate: ["), "broken.yaml:"),
    ] {
        let (status, log) = running("true").file("config/broken.yaml", broken).refusal();
        assert_eq!(status.code(), Some(1), "{log}");
        assert_holds(&log, &["broken.yaml", fact]);
    }
}

#[test]
fn likely_mistakes_get_a_warning_with_file_and_line() {
    // The spec begins on line 6.
    let spec = generating("cat cm.yaml") + "timeout: 90s\ndiscover: {fileName: $STAGE.yaml}";
    let sidecar = outrigger().plugin(PLUGIN, spec).start();
    await_log(&sidecar, &["warn", "timeout", "plugin.yaml:7"]);
    await_log(&sidecar, &["warn", "$STAGE", "plugin.yaml:8"]);
}

#[test]
fn a_pipe_under_pipefail_gets_no_warning() {
    let spec = "generate: {command: [bash, -c, 'set -o pipefail; cat cm.yaml | cat']}";
    let sidecar = outrigger().plugin(PLUGIN, spec).start();
    generate(&sidecar, &web()).ok();
    assert!(!holds(&sidecar.log(), &["warn", "pipefail"]), "{}", sidecar.log());
}
