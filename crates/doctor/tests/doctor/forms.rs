//! What is particular to one form of installation, and repositories that hold several.

use crate::{faults, files, ids};

const SERVER_KEY: &str = "server.repo.server.timeout.seconds";
const CONTROLLER_KEY: &str = "controller.repo.server.timeout.seconds";
const STOCK: &str = "resources: [https://example.com/argo-cd/install.yaml]\n";

const SIDECAR: &str = "{name: tool, image: tool, command: [/var/run/argocd/argocd-cmp-server], \
    volumeMounts: [{name: var-files, mountPath: /var/run/argocd}, \
    {name: plugins, mountPath: /home/argocd/cmp-server/plugins}, {name: own, mountPath: /tmp}]}";
const VOLUME: &str = "{name: own, emptyDir: {}}";

#[track_caller]
fn gives(expected: &str, texts: &[(&str, &str)]) {
    assert_eq!(ids(files(texts)), expected, "{texts:#?}");
}

fn params(key: &str, seconds: u32) -> String {
    format!("configs:\n  params:\n    {key}: {seconds}\n")
}

fn plugin(name: &str) -> String {
    format!(
        "kind: ConfigManagementPlugin\nmetadata: {{name: {name}}}\nspec: {{generate: {{command: [x]}}}}\n"
    )
}

fn release(body: &str) -> String {
    format!("resource \"helm_release\" \"cd\" {{\n  chart = \"argo-cd\"\n{body}\n}}\n")
}

#[test]
fn values_files_are_layered_by_name_and_folder() {
    let (server, controller) = (params(SERVER_KEY, 300), params(CONTROLLER_KEY, 300));
    gives("", &[("values.yaml", &server), ("values-prod.yaml", &controller)]);
    gives("", &[("base/values.yaml", &server), ("prod/values.yaml", &controller)]);
    gives("timeout-mismatch", &[("dev/values.yaml", &server), ("prod/values.yaml", &controller)]);
    let shorter = params(CONTROLLER_KEY, 90);
    gives(
        "timeout-mismatch",
        &[("values.yaml", &server), ("dev.yaml", &shorter), ("prod.yaml", &controller)],
    );

    let both = format!("{server}    {CONTROLLER_KEY}: 300\n");
    let ingress = "server: {ingress: {enabled: true, controller: aws}}";
    gives("timeout-ingress", &[("values.yaml", &both), ("values-aws.yaml", ingress)]);
    gives("", &[("values.yaml", &both), ("vault-values.yaml", ingress)]);
}

#[test]
fn a_later_values_file_replaces_whole_lists() {
    let base = format!("repoServer: {{extraContainers: [{SIDECAR}], volumes: [{VOLUME}]}}");
    gives("", &[("values.yaml", &base)]);
    let overlay = "repoServer: {volumes: [{name: other, emptyDir: {}}]}";
    gives("volume-undeclared", &[("values.yaml", &base), ("values-prod.yaml", overlay)]);
}

#[test]
fn chart_switches() {
    let cmp = "configs: {cmp: {plugins: {a: {generate: {command: [x]}}}}}";
    gives("plugin-not-mounted", &[("values.yaml", cmp)]);
    let nested =
        "configs: {params: {server: {repo: {server: {timeout: {seconds: 300}}}}}}\nrepoServer: {}";
    gives("timeout-wrong-configmap", &[("values.yaml", nested)]);
    let old = "server: {config: {configManagementPlugins: '[{name: a}]'}}";
    gives("plugin-legacy-configmap", &[("values.yaml", old)]);
    let extra = format!("extraObjects:\n- {:?}\n", plugin("a"));
    gives("plugin-applied-as-resource", &[("values.yaml", &extra)]);
    let flag = "repoServer: {extraArgs: [--repo-server-timeout-seconds=300]}";
    gives("timeout-flag-syntax", &[("values.yaml", flag)]);

    let pod = format!("repoServer: {{extraContainers: [{SIDECAR}], volumes: [{VOLUME}]}}\n");
    let user = format!("{pod}global: {{securityContext: {{runAsUser: 1000}}}}\n");
    gives("", &[("values.yaml", &user)]);
    gives("sidecar-user", &[("values.yaml", &format!("{user}openshift: {{enabled: true}}"))]);
}

#[test]
fn releases_name_their_own_values() {
    let (server, controller) = (params(SERVER_KEY, 300), params(CONTROLLER_KEY, 300));
    let application = |helm: &str| {
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec: {{sources: [{{chart: argo-cd, helm: {helm}}}]}}"
        )
    };
    let listed = application("{valueFiles: [$repo/x/a.yaml, $repo/y/b.yaml]}");
    gives("", &[("apps/cd.yaml", &listed), ("x/a.yaml", &server), ("y/b.yaml", &controller)]);
    gives("", &[("apps/cd.yaml", &listed), ("x/a.yaml", &server)]);
    let name = SERVER_KEY.replace('.', "\\.");
    let parameter =
        application(&format!("{{parameters: [{{name: 'configs.params.{name}', value: '9'}}]}}"));
    gives("timeout-mismatch", &[("cd.yaml", &parameter)]);

    let inflated =
        "helmCharts: [{name: argo-cd, valuesFile: a.yaml, additionalValuesFiles: [y/b.yaml]}]";
    gives("", &[("kustomization.yaml", inflated), ("a.yaml", &server), ("y/b.yaml", &controller)]);
    let flux = format!(
        "kind: HelmRelease\nspec: {{values: {{configs: {{params: {{{SERVER_KEY}: 9}}}}}}}}"
    );
    gives("timeout-mismatch", &[("cd.yaml", &flux)]);
}

#[test]
fn terraform_forms() {
    let name = format!("configs.params.{}", SERVER_KEY.replace('.', "\\\\."));
    let template = "configs:\n  params:\n%{ for key in keys ~}\n    ${key}: ${n}\n%{ endfor ~}\n";
    let definitions = format!(
        "variable \"n\" {{\n default = 300\n}}\nvariable \"open\" {{}}\n\
         locals {{\n values = {{ configs = {{ params = {{ \"{SERVER_KEY}\" = var.n }} }} }}\n}}\n"
    );
    let check = |expected: &str, body: String| {
        let (main, values) = (release(&body), params(SERVER_KEY, 300));
        let helpers =
            [("locals.tf", definitions.as_str()), ("v.tpl", template), ("v.txt.in", &values)];
        gives(expected, &[&[("main.tf", main.as_str())], &helpers[..]].concat());
    };
    for body in [
        "values = [file(\"${path.module}/v.txt.in\")]".to_owned(),
        "values = [yamlencode(merge({}, local.values))]".to_owned(),
        "values = [<<-EOT\n    ${jsonencode(local.values)}\n  EOT\n]".to_owned(),
        format!("values = [templatefile(\"v.tpl\", {{ keys = [\"{SERVER_KEY}\"], n = var.n }})]"),
        format!("set {{\n name = \"{name}\"\n value = var.n\n}}"),
        format!("set_sensitive = [{{ name = \"{name}\", value = \"300\" }}]"),
        format!(
            "dynamic \"set\" {{\n for_each = {{ \"{name}\" = 9 }}\n content {{\n name = set.key\n value = set.value\n}}\n}}"
        ),
    ] {
        check("timeout-mismatch", body);
    }
    check(
        "",
        format!("values = [yamlencode(local.values)]\nset = [{{ name = \"{name}\", value = 60 }}]"),
    );
    check("", "values = [yamlencode(local.values), var.open]".to_owned());
    check("", format!("set = [{{ name = \"{name}\", value = var.open }}]"));
    check(
        "timeout-wrong-configmap",
        format!("set = [{{ name = \"configs.params.{SERVER_KEY}\", value = 9 }}]"),
    );
}

#[test]
fn terraform_sets_list_items_and_values_in_locals_are_found() {
    let set = |name: &str, value: &str| {
        format!("{{ name = \"repoServer.extraContainers[0].{name}\", value = \"{value}\" }},")
    };
    let sets = set("name", "a")
        + &set("command", "{argocd-cmp-server}")
        + &set("resources.limits.memory", "1Mi");
    gives(
        "sidecar-memory sidecar-socket-volume",
        &[("main.tf", &release(&format!("set = [{sets}]")))],
    );

    let locals = "locals {\n all = [{ argo-cd = { server = { extraArgs = [\"--repo-server-timeout-seconds=9s\"] } } }]\n}\n";
    gives(
        "timeout-flag-syntax",
        &[("main.tf", &(release("values = [data.merge.all.output]") + locals))],
    );
}

#[test]
fn overlays_are_judged_apart() {
    let overlay = |server: u32, controller: u32| {
        format!(
            "resources: [../base]\nconfigMapGenerator:\n- name: argocd-cmd-params-cm\n  behavior: merge\n  \
             literals: [{SERVER_KEY}={server}, '{CONTROLLER_KEY}=\"{controller}\"']"
        )
    };
    let check = |expected: &str, dev: String, prod: String| {
        let base = ("base/kustomization.yaml", STOCK);
        gives(
            expected,
            &[base, ("dev/kustomization.yaml", &dev), ("prod/kustomization.yaml", &prod)],
        );
    };
    check("", overlay(90, 90), overlay(300, 300));
    check("timeout-mismatch", overlay(90, 300), overlay(300, 300));
}

#[test]
fn patches_build_on_each_other() {
    let patch = |pod: &str| {
        format!(
            "kind: Deployment\nmetadata: {{name: argocd-repo-server}}\nspec: {{template: {{spec: {pod}}}}}"
        )
    };
    let (base, sidecar) = (
        format!("{STOCK}patchesStrategicMerge: [a.yaml]"),
        patch(&format!("{{containers: [{SIDECAR}]}}")),
    );
    let check = |expected: &str, pod: &str| {
        let overlay =
            ("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: b.yaml}]");
        gives(
            expected,
            &[
                ("base/kustomization.yaml", &base),
                ("base/a.yaml", &sidecar),
                overlay,
                ("prod/b.yaml", &patch(pod)),
            ],
        );
    };
    check("", &format!("{{volumes: [{VOLUME}]}}"));
    check("", "{containers: [{name: tool, $patch: delete}]}");
    check(
        "sidecar-memory volume-undeclared",
        "{containers: [{name: tool, resources: {limits: {memory: 1Mi}}}]}",
    );
}

#[test]
fn patches_for_kubectl_need_no_kind() {
    let strategic = format!("spec: {{template: {{spec: {{containers: [{SIDECAR}]}}}}}}");
    gives("volume-undeclared", &[("patch.yaml", &strategic)]);
    let json = format!("- {{op: add, path: /spec/template/spec/containers/-, value: {SIDECAR}}}");
    gives("volume-undeclared", &[("patch.yaml", &json)]);
}

#[test]
fn the_operator_owns_the_settings_of_its_namespace() {
    let resource = |spec: &str| {
        format!("kind: ArgoCD\nmetadata: {{name: cd, namespace: argocd}}\nspec: {spec}")
    };
    let check = |expected: &str, metadata: &str| {
        let params = format!(
            "kind: ConfigMap\nmetadata: {{name: argocd-cmd-params-cm, {metadata}}}\ndata: {{{SERVER_KEY}: '90'}}"
        );
        gives(expected, &[("cd.yaml", &resource("{}")), ("params.yaml", &params)]);
    };
    check("operator-reverts-configmap", "namespace: argocd");
    check("timeout-mismatch", "namespace: other");
    check("", "namespace: argocd, ownerReferences: [{kind: ArgoCD, name: cd}]");
    gives(
        "timeout-wrong-configmap",
        &[("cd.yaml", &resource(&format!("{{cmdParams: {{{SERVER_KEY}: '90'}}}}")))],
    );
    gives(
        "plugin-legacy-configmap",
        &[("cd.yaml", &resource("{configManagementPlugins: '[{name: a}]'}"))],
    );
    let mount = "{repo: {volumeMounts: [{name: helm-working-dir, mountPath: /x}]}}";
    gives("volume-undeclared", &[("cd.yaml", &resource(mount))]);
}

/// A sidecar that mounts `data` at its config folder.
fn with_config(command: &str, data: &[(&str, &str)]) -> String {
    let config = "{name: c, mountPath: /home/argocd/cmp-server/config}, {name: own,";
    let sidecar = SIDECAR
        .replace("{name: own,", config)
        .replace("/var/run/argocd/argocd-cmp-server", command);
    let data: String = data.iter().map(|(key, text)| format!("{key}: {text:?}, ")).collect();
    format!(
        "repoServer: {{extraContainers: [{sidecar}], volumes: [{VOLUME}, {{name: c, configMap: {{name: c}}}}]}}\n\
         extraObjects: [{{kind: ConfigMap, metadata: {{name: c}}, data: {{{data}}}}}]"
    )
}

#[test]
fn only_outrigger_serves_several_documents() {
    let both = format!("{}---\n{}", plugin("a"), plugin("b"));
    gives(
        "plugin-multi-document",
        &[("values.yaml", &with_config("argocd-cmp-server", &[("plugin.yaml", &both)]))],
    );
    gives("", &[("values.yaml", &with_config("outrigger, serve", &[("plugin.yaml", &both)]))]);
    gives("plugin-multi-document", &[("plugin.yaml", &both)]);
    gives("", &[("plugin.yaml", &format!("---\n{}---\n# the end\n", plugin("a")))]);
}

#[test]
fn a_mounted_script_is_read_like_an_inline_one() {
    let check = |expected: &str, command: &str, script: &str| {
        let plugin =
            plugin("a").replace("[x]", &format!("[{command}/home/argocd/cmp-server/config/run]"));
        gives(
            expected,
            &[(
                "values.yaml",
                &with_config("argocd-cmp-server", &[("plugin.yaml", &plugin), ("run", script)]),
            )],
        );
    };
    check("pipe-hides-failure", "", "#!/bin/sh\na | b");
    check("pipe-hides-failure", "bash, -e, ", "a | b");
    check("", "", "#!/usr/bin/env bash\nset -o pipefail\na | b");
    check("", "", "#!/usr/bin/env python3\na | b");
}

#[test]
fn a_key_that_sops_uses_does_not_imply_ksops() {
    let check = |expected: &str, script: &str| {
        let plugin = plugin("a").replace("[x]", &format!("[sh, -c, {script:?}]"));
        let key = "env: [{name: SOPS_AGE_KEY_FILE, value: /tmp/key}], image:";
        let values =
            with_config("argocd-cmp-server", &[("plugin.yaml", &plugin)]).replace("image:", key);
        gives(expected, &[("values.yaml", &values)]);
    };
    check("ksops-plugins-disabled", "kustomize build --enable-exec .");
    check("", "find . -exec sh -c 'sops -di $0' {} + && kustomize build .");
}

#[test]
fn what_is_absent_or_unrelated_proves_nothing() {
    let config_map =
        format!("kind: ConfigMap\nmetadata: {{name: c}}\ndata: {{plugin.yaml: {:?}}}", plugin("a"));
    gives("", &[("cm.yaml", &config_map)]);
    gives(
        "plugin-not-mounted",
        &[("cm.yaml", &config_map), ("kustomization.yaml", &STOCK.replace(']', ", cm.yaml]"))],
    );
    gives(
        "",
        &[
            ("cm.yaml", &config_map),
            ("d.yaml", "kind: Deployment\nmetadata: {name: maven-repo-server}"),
        ],
    );
    let application =
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec: {source: {plugin: {name: a}}}";
    gives(
        "",
        &[("app.yaml", application), ("broken.yaml", "a: [\n"), ("README.md", "repoServer: [")],
    );
    gives(
        "",
        &[("templates/cm.yaml", "{{- if .Values.on }}\nkind: ConfigManagementPlugin\n{{- end }}")],
    );
    gives("", &[("cm.yaml", "{{- if .Values.on }}\nkind: ConfigManagementPlugin\n{{- end }}")]);
}

#[test]
fn a_relevant_file_that_cannot_be_parsed_is_reported() {
    gives("file-unreadable", &[("values.yaml", "repoServer:\n\textraContainers: []")]);
    gives("file-unreadable", &[("main.tf", &release("values = ["))]);
    gives("file-unreadable", &[("main.tf", &release("values = [\"a: [\"]"))]);
    gives("file-unreadable", &[("kustomization.yaml", "namespace: argocd\npatches: [")]);
    gives(
        "file-unreadable",
        &[(
            "cm.yaml",
            "kind: ConfigMap\nmetadata: {name: c}\ndata:\n  p: |\n    kind: ConfigManagementPlugin\n    a: [",
        )],
    );
    gives("plugin-invalid", &[("plugin.yaml", &plugin("a").replace("Management", "Managment"))]);
}

#[test]
fn standard_input_may_be_terraform_or_a_kustomization() {
    let values = format!("values = [{:?}]", params(SERVER_KEY, 300));
    gives("timeout-mismatch", &[("<stdin>", &release(&values))]);
    let component = format!(
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n\
         configMapGenerator: [{{name: argocd-cmd-params-cm, literals: [{SERVER_KEY}=300]}}]"
    );
    gives("timeout-mismatch", &[("<stdin>", &component)]);
}

#[test]
fn a_misnamed_built_in_volume_is_one_finding_that_names_the_right_one() {
    for volume in ["plugins", "var-files"] {
        let sidecar = SIDECAR.replace(&format!("name: {volume}"), "name: other");
        let values = format!("repoServer: {{extraContainers: [{sidecar}], volumes: [{VOLUME}]}}");
        let found = faults(files(&[("values.yaml", &values)]));
        let [only] = found.as_slice() else { panic!("{found:#?}") };
        assert_eq!(only.rule.id, "volume-undeclared");
        assert!(only.fix.contains(&format!("`{volume}`")), "{}", only.fix);
    }
}

#[test]
fn the_operators_own_route_means_openshift() {
    let sidecar = SIDECAR.replace("image: tool", "image: tool, securityContext: {runAsUser: 999}");
    for (expected, enabled) in [("sidecar-user", true), ("", false)] {
        let resource = format!(
            "kind: ArgoCD\nmetadata: {{name: cd, namespace: cd}}\nspec:\n  \
             server: {{route: {{enabled: {enabled}}}}}\n  \
             repo: {{sidecarContainers: [{sidecar}], volumes: [{VOLUME}]}}\n"
        );
        gives(expected, &[("cd.yaml", &resource)]);
    }
}

#[test]
fn a_nested_timeout_is_found_in_values_that_hold_nothing_else() {
    let values = "configs:\n  params:\n    server:\n      repo:\n        server:\n          \
                  timeout: {seconds: 300}\n";
    gives("timeout-wrong-configmap", &[("values.yaml", values)]);
}
