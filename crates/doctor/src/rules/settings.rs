//! Settings in argocd-cm that nothing keeps, or nothing reads any more.

use super::{Faults, NOT_FOUND, Rule, Severity};
use crate::model::Model;
use crate::tree::Node;

pub(super) const RULES: &[&Rule] = &[&LEGACY_PLUGINS, &OPERATOR_REVERTS];

const LEGACY_PLUGINS: Rule = Rule {
    id: "plugin-legacy-configmap",
    severity: Severity::Error,
    trigger: "`configManagementPlugins` is set in argocd-cm, the chart's values or the ArgoCD \
              resource. Argo CD has ignored it since 2.8.",
    symptom: NOT_FOUND,
    fix: "run `outrigger migrate` on this file, and serve the result from a sidecar",
};

const OPERATOR_REVERTS: Rule = Rule {
    id: "operator-reverts-configmap",
    severity: Severity::Error,
    trigger: "A hand-written argocd-cm or argocd-cmd-params-cm sits beside an ArgoCD resource in \
              the same namespace. Other rules count its settings as unset.",
    symptom: "the settings vanish moments after they are applied",
    fix: "move the settings into the ArgoCD resource: to a field of their own, or `spec.extraConfig`",
};

pub(super) fn check(model: &Model, faults: &mut Faults) {
    for installation in &model.installations {
        let legacy =
            installation.written_settings().filter_map(|it| it.entry("configManagementPlugins"));
        for (key, _) in legacy.filter(|(_, plugins)| !is_empty(plugins)) {
            faults.add(&LEGACY_PLUGINS, &key.span, "Argo CD 2.8 and later ignore these plugins");
        }
        let Some(resource) = &installation.resource else { continue };
        for object in &installation.reverted {
            let Some((first_key, _)) = object.get("data").pairs().first() else { continue };
            let name = object.at("metadata.name");
            let message = format!("the operator overwrites the data of {}", name.text());
            let fault = faults.add(&OPERATOR_REVERTS, &name.span.or(&first_key.span), message);
            fault.see(resource, "this resource owns the ConfigMap");
            if name.text() == "argocd-cmd-params-cm" {
                fault.fix("set the matching variables in the `env` of the resource's components");
            }
        }
    }
}

/// The operator itself writes the key into argocd-cm, with nothing in it.
fn is_empty(plugins: &Node) -> bool {
    plugins.documents().is_ok_and(|documents| documents.iter().all(|it| it.each().is_empty()))
}
