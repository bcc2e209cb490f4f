//! Our fields of the operator's ArgoCD resource, and a ConfigMap of plugins.

use std::path::Path;

use outrigger_yaml::kube::to_yaml;
use serde_json::{Value, json};

use super::advice::quoted_path;
use super::timeouts::Ingress;
use super::wiring::{CONFIG_MAP, Program, Wiring, append, variable};
use super::{File, Output};

const FILE: &str = "outrigger.yaml";

pub fn output(wiring: &Wiring, out: Option<&Path>) -> Output {
    let namespace = namespace(wiring);
    let name = wiring.options.name.as_deref().unwrap_or(default_instance(wiring));
    let plugins = wiring.plugins.iter().map(|plugin| plugin.file());
    let config_map = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": CONFIG_MAP, "namespace": namespace},
        "data": plugins.map(|file| (file.name, file.text)).collect::<Value>(),
    });
    let argo_cd = json!({
        "apiVersion": "argoproj.io/v1beta1",
        "kind": "ArgoCD",
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec(wiring),
    });
    let text = format!("{}---\n{}", to_yaml(&config_map), to_yaml(&argo_cd));

    // Under kubectl's own manager, or client-side, applying would delete the user's other fields.
    let save = if out.is_some() { "" } else { "Save the output as outrigger.yaml. " };
    let mut step = format!(
        "{save}Add its fields to the ArgoCD resource {namespace}/{name}\n\
         (for another, run again with --namespace and --name), exactly like this:\n  \
         kubectl apply --server-side --field-manager=outrigger -f {}\n\
         A conflict means that you already set one of its lists: join the entries in your own \
         resource.",
        quoted_path(out, FILE),
    );
    if wiring.timeouts.proxy().is_some() {
        step += "\nIt also turns on the operator's Ingress or Route, to set its timeout. If you made \
                 your own,\nmove the annotations there and leave that block out.";
    }
    Output { files: vec![File::new(FILE, &text)], text, steps: vec![step] }
}

pub fn namespace(wiring: &Wiring) -> &str {
    wiring.options.namespace.as_deref().unwrap_or(default_instance(wiring))
}

/// The usual name of both the resource and its namespace.
fn default_instance(wiring: &Wiring) -> &'static str {
    if wiring.options.openshift { "openshift-gitops" } else { "argocd" }
}

fn spec(wiring: &Wiring) -> Value {
    let mut repo = wiring.repo_server();
    repo["initContainers"] = json!([wiring.init_container()]);
    // The operator gives a sidecar that has no image the repo-server's.
    repo["sidecarContainers"] = json!([wiring.sidecar(None)]);
    repo["volumes"] = wiring.volumes(json!({"name": CONFIG_MAP})).into();
    let mut spec = json!({"repo": repo});

    // The operator passes none of these on from argocd-cmd-params-cm.
    for setting in wiring.settings() {
        let program = match setting.reader {
            Program::ApiServer => "server",
            Program::Controller => "controller",
            Program::RepoServer => "repo",
        };
        append(&mut spec[program]["env"], variable(setting.variable, setting.value));
    }

    // The CRD requires `enabled`, and naming a proxy says that there is one.
    if let Some((ingress, annotations)) = wiring.timeouts.proxy() {
        let place = if ingress == Ingress::Route { "route" } else { "ingress" };
        spec["server"][place] = json!({"enabled": true, "annotations": annotations});
    }
    spec
}
