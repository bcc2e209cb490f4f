//! KSOPS that kustomize is not allowed to run.

use outrigger_config::shell;

use super::{Faults, Rule, Severity};
use crate::model::{Installation, Method, Model, Pod, Sidecar};
use crate::tree::Node;

pub(super) const RULES: &[&Rule] = &[&PLUGINS_DISABLED];

const PLUGINS_DISABLED: Rule = Rule {
    id: "ksops-plugins-disabled",
    severity: Severity::Error,
    trigger: "ksops is installed, but the kustomize that calls it lacks `--enable-alpha-plugins` \
              or `--enable-exec`.",
    symptom: "`external plugins disabled`, or `unable to find plugin root`",
    fix: "pass both `--enable-alpha-plugins` and `--enable-exec` to `kustomize build`",
};

const FLAGS: [&str; 2] = ["--enable-alpha-plugins", "--enable-exec"];

pub(super) fn check(model: &Model, faults: &mut Faults) {
    for (installation, pod) in model.pods() {
        check_repo_server(model, installation, pod, faults);
        pod.sidecars.iter().for_each(|sidecar| check_sidecar(model, pod, sidecar, faults));
    }
}

/// The flags that are not among the words, or are turned off.
fn missing<'a>(words: impl Iterator<Item = &'a str> + Clone) -> Vec<&'static str> {
    let is_on = |flag: &str| {
        words
            .clone()
            .any(|word| matches!(word.replace('_', "-").strip_prefix(flag), Some("" | "=true")))
    };
    FLAGS.into_iter().filter(|flag| !is_on(flag)).collect()
}

fn check_repo_server(model: &Model, installation: &Installation, pod: &Pod, faults: &mut Faults) {
    let Some(installed) = model.repo_server_ksops(pod) else { return };
    let settings = match &installation.settings {
        _ if installation.is_partial => return,
        Some(settings) if !settings.is_unknown() => settings.pairs(),
        None if installation.is_complete => &[],
        _ => return,
    };
    // Each extra version of kustomize has options of its own, under a longer key.
    let options =
        settings.iter().filter(|(key, _)| key.text().starts_with("kustomize.buildOptions"));
    let lacks: Vec<_> =
        options.map(|(_, it)| (it, missing(it.text().split_whitespace()))).collect();
    if lacks.iter().any(|(options, flags)| flags.is_empty() || options.is_unknown()) {
        return;
    }
    let fault = match lacks.first() {
        Some((options, flags)) => {
            let message =
                format!("the build options lack `{}`, which ksops needs", flags.join(" "));
            faults
                .add(&PLUGINS_DISABLED, &options.span, message)
                .see(&installed, "ksops is installed here")
        }
        None => {
            let message = "ksops is installed, but no build options let kustomize run it";
            faults.add(&PLUGINS_DISABLED, &installed, message)
        }
    };
    let place = match installation.method {
        Method::Manifests => "`kustomize.buildOptions` of argocd-cm",
        Method::Chart { .. } => "`kustomize.buildOptions` of `configs.cm`",
        Method::Operator => "`spec.kustomizeBuildOptions`",
    };
    fault.fix(format!("put `{}` in {place}", FLAGS.join(" ")));
}

fn check_sidecar(model: &Model, pod: &Pod, sidecar: &Sidecar, faults: &mut Faults) {
    let Some(installed) = model.sidecar_ksops(pod, sidecar) else { return };
    let builds = model.kustomize_builds(sidecar);
    let lacks: Vec<_> =
        builds.map(|(command, build)| (command, build, missing_in(build))).collect();
    // One build that may run ksops is enough: the others may be for folders without secrets.
    if let Some((command, build, flags)) = lacks.first()
        && lacks.iter().all(|(.., flags)| !flags.is_empty())
    {
        let message = format!("this kustomize lacks `{}`, which ksops needs", flags.join(" "));
        faults
            .add(&PLUGINS_DISABLED, &command.locate_call(build), message)
            .see(&installed, format!("sidecar `{}` is set up for ksops", sidecar.name()));
    }
}

fn missing_in(build: &shell::Command) -> Vec<&'static str> {
    let flags = missing(build.arguments().iter().map(|word| word.text.as_str()));
    let hidden: usize = build.arguments().iter().map(room_for_flags).sum();
    if hidden >= flags.len() { Vec::new() } else { flags }
}

/// How many of the flags an argument may turn into when it is expanded.
fn room_for_flags(word: &shell::Word) -> usize {
    let text = word.text.as_str();
    let is_path = !word.runs_command && text.contains('/') && !text.ends_with('}')
        || text.trim_start_matches(['$', '{']).starts_with("ARGOCD_APP_");
    let is_expanded =
        text.starts_with(['$', '`']) || text.starts_with("--enable") && text.contains('$');
    let stays_one_word = word.span.len() > text.len() && !text.contains('@');
    if Node::from(text).is_unknown() {
        FLAGS.len()
    } else if is_path || !is_expanded {
        0
    } else if stays_one_word {
        1
    } else {
        FLAGS.len()
    }
}
