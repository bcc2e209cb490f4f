//! What is left for the user to do.

use std::path::Path;

use outrigger_config::Step;
use outrigger_yaml::kube::to_yaml;
use serde_json::{Value, json};

use super::timeouts::Ingress;
use super::wiring::{KEYS_DIR, LOCAL_IMAGE, Wiring};

/// Notes, then numbered steps around the method's own, ending with the Application.
pub fn closing(wiring: &Wiring, namespace: &str, method_steps: Vec<String>) -> String {
    let mut steps = Vec::new();
    if let Some(secret) = &wiring.options.keys_secret {
        steps.push(format!(
            "Create the Secret of keys, which the pod waits for:\n  \
             kubectl create secret generic {secret} -n {namespace} --from-file=keys.txt"
        ));
    }
    if let Some(secret) = &wiring.options.env_secret {
        steps.push(format!(
            "Create the Secret of variables, which the pod waits for:\n  \
             kubectl create secret generic {secret} -n {namespace} --from-env-file=sidecar.env"
        ));
    }
    steps.extend(method_steps);
    steps.push(application(wiring));
    steps.push(
        "Once the repo-server is ready, hard-refresh the Application: Argo CD caches results and \
         errors.\n  argocd app get APP --hard-refresh"
            .to_owned(),
    );

    let mut text = String::new();
    for note in notes(wiring) {
        text += &format!("\nnote: {}", note.replace('\n', "\n      "));
    }
    if !text.is_empty() {
        text.push('\n');
    }
    text += "\nNext:\n";
    for (number, step) in (1..).zip(steps) {
        text += &format!("{number}. {}\n", step.replace('\n', "\n   "));
    }
    text
}

fn application(wiring: &Wiring) -> String {
    let mut text = "Name the plugin in the Application, under spec.source:".to_owned();
    for (index, embedded) in wiring.plugins.iter().enumerate() {
        if index > 0 {
            text += "\nor:";
        }
        for line in to_yaml(&json!({"plugin": {"name": embedded.plugin.full_name()}})).lines() {
            text += &format!("\n  {line}");
        }
    }
    text
}

fn notes(wiring: &Wiring) -> Vec<String> {
    let Wiring { options, plugins, timeouts } = wiring;
    let plugins = || plugins.iter().map(|embedded| &embedded.plugin);
    let mut notes = Vec::new();

    if options.image.is_none() {
        notes.push(format!(
            "No image is published yet. This uses {LOCAL_IMAGE}, which scripts/release builds:\n\
             load it onto the nodes, or push it to your registry and run again with --image."
        ));
    }
    if options.keys_secret.is_none() {
        notes.push("No keys are mounted. For age, SSH or PGP keys, add --keys-secret NAME.".into());
    }
    let projects = plugins().filter_map(|plugin| plugin.projects.as_ref()).flatten();
    for (name, project) in projects {
        for keys in project.keys.iter().filter(|keys| !keys.starts_with(KEYS_DIR)) {
            notes.push(format!(
                "Nothing is mounted at {}, the keys of project {name}.\n\
                 Each entry of --keys-secret is a file in {KEYS_DIR}.",
                keys.display()
            ));
        }
    }
    let reads_a_store =
        plugins().flat_map(|plugin| plugin.steps()).any(|step| matches!(step, Step::Vault(_)));
    if reads_a_store && options.env_secret.is_none() {
        notes.push(
            "The vault step sees only the sidecar's variables. To set some, add --env-secret NAME."
                .into(),
        );
    }
    if options.monorepo {
        notes.push(
            "Both settings of --monorepo affect every sidecar of this repo-server: no plugin gets \
             .git, and an\nApplication with the annotation argocd.argoproj.io/manifest-generate-paths \
             sends only the folder\nthat holds those paths. `outrigger paths APP_DIR` prints the \
             annotation's value."
                .into(),
        );
    }
    if timeouts.outlasts_unknown_proxy() {
        notes.push(format!(
            "A proxy in front of argocd-server usually hangs up after 30 or 60 s.\n\
             Add --ingress, or raise its timeout to {} s yourself.",
            timeouts.proxy_seconds()
        ));
    }
    if let Some((Ingress::Alb, _)) = timeouts.proxy() {
        notes.push(
            "An ALB's attributes share one annotation. If you set others, add them after a comma."
                .into(),
        );
    }
    notes
}

/// Neither Helm nor a merge patch joins lists. `sections` has ours two levels down.
pub fn replaced_lists(sections: &Value) -> String {
    let mut text =
        "These lists replace yours. If you already set any of them, join the entries first:"
            .to_owned();
    for (section, fields) in sections.as_object().into_iter().flatten() {
        let fields = fields.as_object().into_iter().flatten();
        let lists: Vec<&str> =
            fields.filter(|(_, value)| value.is_array()).map(|(name, _)| name.as_str()).collect();
        if !lists.is_empty() {
            text += &format!("\n  {section}: {}", lists.join(", "));
        }
    }
    text
}

/// A file in `--out`, or else in the current folder, as one word of a command.
pub fn quoted_path(folder: Option<&Path>, file: impl AsRef<Path>) -> String {
    let path = folder.unwrap_or(Path::new("")).join(file);
    let path = path.to_string_lossy();
    // Only a NUL cannot be quoted, and no argument holds one.
    shlex::try_quote(&path).unwrap_or_default().into_owned()
}
