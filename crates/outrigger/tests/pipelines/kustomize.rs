//! The `kustomize` step on local files.

use serde_json::json;

use crate::support::*;

const DEPLOYMENT: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n\
                          spec: {replicas: 1}\n";

fn label_patch(label: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web, labels: {{{label}: x}}}}"
    )
}

fn builtin(kind: &str, body: &str) -> String {
    format!(
        "{{apiVersion: builtin, kind: {kind}, metadata: {{name: {}}}, {body}}}",
        kind.to_lowercase()
    )
}

/// Only the files that are known to be needed are written, so a field that is missed fails here.
#[test]
fn every_field_that_names_a_file_is_followed() {
    let json_patch = |key| format!("- {{op: add, path: /spec/{key}, value: 1}}");
    let replacement = |key| {
        format!(
            "{{source: {{kind: Deployment}}, targets: [{{select: {{kind: Deployment}}, \
             fieldPaths: [spec.{key}], options: {{create: true}}}}]}}"
        )
    };
    let transformers = [
        builtin("PatchTransformer", "path: t/patch.yaml"),
        builtin("PatchStrategicMergeTransformer", "paths: [t/merge.yaml]"),
        builtin("PatchJson6902Transformer", "path: t/6902.yaml, target: {name: web}"),
        builtin("ReplacementTransformer", "replacements: [{path: t/replace.yaml}]"),
    ];
    let kustomization = json!({
        "Resources": ["../base"],
        "bases": ["../old"],
        "components": ["../component"],
        "crds": ["crd.json"],
        "configurations": ["config.yaml"],
        "openapi": {"path": "schema.json"},
        "patches": [{"PATH": "patch.yaml"}],
        "patchesJson6902": [{"path": "6902.yaml", "target": {"name": "web"}}],
        "patchesStrategicMerge": ["merge.yaml", label_patch("inline")],
        "replacements": [{"path": "replace.yaml"}],
        "configMapGenerator": [{"name": "a", "files": ["a.txt", "k=b.txt"], "env": "old.env"}],
        "secretGenerator": [{"name": "b", "fileſ": ["c.txt"], "envs": ["new.env"]}],
        "generators": [builtin("ConfigMapGenerator", "files: [g/d.txt], envs: [g/e.env]")],
        "transformers": ["../transformers"],
        "validators": ["validator.yaml"],
        "buildMetadata": ["originAnnotations"],
    });
    let project = Project::new(&[
        ("app/kustomization.yaml", &kustomization.to_string()),
        ("base/kustomization.yml", "resources: [web.yaml]"),
        ("base/web.yaml", DEPLOYMENT),
        ("old/Kustomization", "resources: [old.yaml]"),
        ("old/old.yaml", &config_map("old")),
        ("component/kustomization.yaml", "{kind: Component, resources: [part.yaml]}"),
        ("component/part.yaml", &config_map("part")),
        ("app/crd.json", "{}"),
        ("app/config.yaml", "namePrefix: [{path: metadata/name}]"),
        ("app/schema.json", r#"{"definitions": {}}"#),
        ("app/patch.yaml", &label_patch("a")),
        ("app/merge.yaml", &label_patch("b")),
        ("app/6902.yaml", &json_patch("c")),
        ("app/replace.yaml", &replacement("d")),
        ("app/a.txt", "a"),
        ("app/b.txt", "b"),
        ("app/c.txt", "c"),
        ("app/old.env", "A=1"),
        ("app/new.env", "B=2"),
        ("app/g/d.txt", "d"),
        ("app/g/e.env", "E=5"),
        ("transformers/kustomization.yaml", "resources: [all.yaml]"),
        ("transformers/all.yaml", &transformers.join("\n---\n")),
        ("app/t/patch.yaml", &label_patch("e")),
        ("app/t/merge.yaml", &label_patch("f")),
        ("app/t/6902.yaml", &json_patch("g")),
        ("app/t/replace.yaml", &replacement("h")),
        ("app/validator.yaml", &builtin("ValueAddTransformer", "targetFilePath: targets.yaml")),
        ("app/targets.yaml", "targets: [{selector: {kind: None}, fieldPath: spec/x}]"),
    ]);
    assert_eq!(project.render("kustomize").manifests(), project.kustomize().manifests());
}

#[test]
fn a_plugin_configuration_that_is_itself_patched_finds_its_files() {
    let project = Project::new(&[
        ("app/kustomization.yaml", "{resources: [web.yaml], transformers: [../shared]}"),
        ("app/web.yaml", DEPLOYMENT),
        ("app/deep/real.yaml", &label_patch("real")),
        ("shared/patch.yaml", &builtin("PatchTransformer", "path: placeholder.yaml")),
        (
            "shared/kustomization.yaml",
            "resources: [patch.yaml]\npatches:\n- target: {kind: PatchTransformer}\n  \
             patch: '- {op: replace, path: /path, value: deep/real.yaml}'",
        ),
    ]);
    let manifests = project.render("kustomize").manifests();
    assert_eq!(manifests[0]["metadata"]["labels"], json!({"real": "x"}));
}

#[test]
fn links_inside_the_repository_are_followed() {
    let project = Project::new(&[
        (
            "app/kustomization.yaml",
            "{resources: [base], configMapGenerator: [{name: a, files: [a]}]}",
        ),
        ("app/files/real", "text"),
        ("shared/v2/kustomization.yaml", "resources: [../common]"),
        ("shared/common/kustomization.yaml", "resources: [web.yaml]"),
        ("shared/common/web.yaml", DEPLOYMENT),
    ]);
    project.repository.symlink("app/base", "../shared/v2").symlink("app/a", "files/real");
    assert_eq!(project.render("kustomize").manifests(), project.kustomize().manifests());
}

#[test]
fn files_outside_the_folder_are_an_option() {
    let project = Project::new(&[
        (
            "app/kustomization.yaml",
            "{resources: [../shared/web.yaml, link.yaml], transformers: [patch.yaml], \
             configMapGenerator: [{name: a, files: [../shared/a.txt, b=../shared/a.txt]}]}",
        ),
        ("app/patch.yaml", &builtin("PatchTransformer", "path: ../shared/patch.yaml")),
        ("shared/patch.yaml", &label_patch("a")),
        ("shared/web.yaml", DEPLOYMENT),
        ("shared/linked.yaml", &config_map("linked")),
        ("shared/a.txt", "text"),
    ]);
    project.repository.symlink("app/link.yaml", "../shared/linked.yaml");
    assert_says(&project.render("kustomize").refusal(), "allowFilesOutsideFolder");
    assert_eq!(
        project.render("kustomize: {allowFilesOutsideFolder: true}").manifests(),
        project.kustomize().arg("--load-restrictor=LoadRestrictionsNone").manifests()
    );
}

#[test]
fn sops_files_are_decrypted_wherever_they_are_used() {
    let kustomization = "resources: [secret.yaml, plain.yaml]\npatches: [{path: patch.yaml}]\n\
        secretGenerator:\n- name: made\n  envs: [a.env, vars.enc]\n  \
        files: [key.pem, config.json=config.enc]\n";
    let clear = Project::new(&[
        ("app/kustomization.yaml", kustomization),
        ("app/plain.yaml", &secret("patched", "old")),
        ("app/secret.yaml", &secret("whole", "apple")),
        ("app/patch.yaml", &secret("patched", "pear")),
        ("app/a.env", "A=plum\n"),
        ("app/vars.enc", "B=fig\n"),
        ("app/key.pem", "not really\na key\n"),
        ("app/config.enc", "{\n\t\"token\": \"lime\"\n}\n"),
    ]);
    let expected = clear.kustomize().manifests();
    let as_type = |format| ["--input-type", format, "--output-type", format];
    clear
        .encrypt("app/secret.yaml", &secret("whole", "apple"))
        .encrypt_data("app/patch.yaml", &secret("patched", "pear"))
        .encrypt("app/a.env", "A=plum\n")
        .encrypt_with("app/vars.enc", "B=fig\n", &as_type("dotenv"))
        .encrypt("app/key.pem", "not really\na key\n")
        .encrypt_with("app/config.enc", r#"{"token": "lime"}"#, &as_type("json"));
    assert_eq!(clear.render("kustomize").manifests(), expected);
}

#[test]
fn a_file_that_is_not_used_needs_no_key() {
    let project = Project::new(&[
        ("app/kustomization.yaml", "resources: [web.yaml]"),
        ("app/web.yaml", DEPLOYMENT),
    ]);
    project.encrypt("app/other.yaml", &secret("other", "apple"));
    assert_eq!(project.render("kustomize").env_remove("SOPS_AGE_KEY_FILE").manifests().len(), 1);
}

#[test]
fn mistakes_are_named() {
    for (kustomization, expected) in [
        ("resources: [gone.yaml]", "app/gone.yaml"),
        ("resources: [../empty]", "empty has no kustomization"),
        ("resources: [../loop]", "includes itself"),
        ("resources: [a\nb: c", "app/kustomization.yaml"),
        ("{resources: [], Resources: []}", "two spellings"),
        ("resorces: []", "resorces"),
    ] {
        let project = Project::new(&[
            ("app/kustomization.yaml", kustomization),
            ("empty/readme", ""),
            ("loop/kustomization.yaml", "resources: [../app]"),
        ]);
        assert_says(&project.render("kustomize").refusal(), expected);
    }
}

#[test]
fn after_helm_it_patches_the_chart() {
    let patches = "patches: [{patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, \
                   data: {patched: yes please}}'}]";
    for resources in ["", "resources: [all.yaml]", "resources: [extra.yaml, ./out/all.yaml]"] {
        let project = Project::new(&[
            ("app/kustomization.yaml", &format!("{resources}\n{patches}")),
            ("app/extra.yaml", &config_map("extra")),
        ]);
        write_chart(&project, "app", "web", "");
        let manifests = project.render("helm, kustomize").manifests();
        assert_eq!(named(&manifests, "web")["data"]["patched"], "yes please");
        assert_eq!(manifests.len(), 1 + usize::from(resources.contains("extra")));
    }
}

#[test]
fn after_helm_a_mistyped_resource_is_an_error() {
    for resources in ["resources: [all.yaml, typo.yaml]", "resources: [typo.yaml]"] {
        let project = Project::new(&[("app/kustomization.yaml", resources)]);
        write_chart(&project, "app", "web", "");
        assert_says(&project.render("helm, kustomize").refusal(), "typo.yaml");
    }
}

#[test]
fn after_helm_an_old_copy_of_its_output_is_an_error() {
    let project = Project::new(&[
        ("app/kustomization.yaml", "resources: [./all.yaml]"),
        ("app/all.yaml", "# Written by helm.\n"),
    ]);
    write_chart(&project, "app", "web", "");
    assert_eq!(project.render("helm, kustomize").manifests().len(), 1);
    project.write("app/all.yaml", config_map("removed-long-ago"));
    assert_says(&project.render("helm, kustomize").refusal(), "app/all.yaml holds manifests");
}

#[test]
fn a_patch_s_name_may_look_like_yaml() {
    let project = Project::new(&[
        ("app/kustomization.yaml", "{resources: [a.yaml], patchesStrategicMerge: ['p{1}.yaml']}"),
        ("app/a.yaml", &config_map("a")),
        ("app/p{1}.yaml", &config_map("a").replace("value", "patched")),
    ]);
    assert_eq!(project.render("kustomize").manifests()[0]["data"]["key"], "patched");
}

#[test]
fn patched_plugin_configurations_keep_their_order_and_reach_the_whole_repository() {
    let prefix = |name| {
        format!(
            "apiVersion: builtin\nkind: PrefixTransformer\nmetadata:\n  name: {name}\n  \
             annotations: {{config.kubernetes.io/local-config: 'true'}}\n\
             prefix: {name}-\nfieldSpecs: [{{path: metadata/name}}]\n---\n"
        )
    };
    let configurations =
        [builtin("PatchTransformer", "path: none.yaml") + "\n---\n", prefix("z"), prefix("a")];
    let project = Project::new(&[
        ("app/kustomization.yaml", "{resources: [web.yaml], transformers: [../shared]}"),
        ("app/web.yaml", DEPLOYMENT),
        ("far/real.yaml", &label_patch("real")),
        ("shared/all.yaml", &configurations.concat()),
        (
            "shared/kustomization.yaml",
            "resources: [all.yaml]\npatches:\n- target: {kind: PatchTransformer}\n  \
             patch: '- {op: replace, path: /path, value: ../far/real.yaml}'",
        ),
    ]);
    assert_says(&project.render("kustomize").refusal(), "allowFilesOutsideFolder");
    let manifests = project.render("kustomize: {allowFilesOutsideFolder: true}").manifests();
    assert_eq!(named(&manifests, "a-z-web")["metadata"]["labels"], json!({"real": "x"}));
    assert_eq!(
        manifests,
        project.kustomize().arg("--load-restrictor=LoadRestrictionsNone").manifests()
    );
}
