//! The chart's values in a `helm_release`, for Terraform and OpenTofu.

use std::path::Path;

use outrigger_yaml::kube::to_yaml;

use super::advice::replaced_lists;
use super::helm::{self, VALUES_FILE};
use super::wiring::Wiring;
use super::{File, Output};
use crate::failure::Failure;

pub fn output(wiring: &Wiring, out: Option<&Path>) -> Result<Output, Failure> {
    let values = helm::values(wiring)?;
    let yaml = to_yaml(&values);
    let from_file = format!("file(\"${{path.module}}/{VALUES_FILE}\")");
    let save = match out {
        Some(_) => "Put both files in your module.",
        None => "Save the output as outrigger.tf in your module.",
    };
    let step = format!(
        "{save} If it already has a helm_release for\n\
         Argo CD, delete ours and add local.outrigger_values to the end of its `values`. Then:\n  \
         tofu apply\n{}",
        replaced_lists(&values),
    );
    Ok(Output {
        text: module(wiring, &heredoc(&yaml)),
        files: vec![
            File::new("outrigger.tf", module(wiring, &from_file)),
            File::new(VALUES_FILE, yaml),
        ],
        steps: vec![step],
    })
}

/// Both names are Kubernetes names, so they need no escaping.
fn module(wiring: &Wiring, values_expression: &str) -> String {
    let (name, namespace) = (helm::release(wiring), wiring.namespace());
    format!(
        r#"locals {{
  outrigger_values = {values_expression}
}}

resource "helm_release" "argocd" {{
  name       = "{name}"
  namespace  = "{namespace}"
  repository = "https://argoproj.github.io/argo-helm"
  chart      = "argo-cd"
  values     = [local.outrigger_values]
}}
"#
    )
}

/// An expression whose value is `text`, which ends with a line break.
fn heredoc(text: &str) -> String {
    // HCL ends a heredoc at a line that holds only the marker, however it is indented.
    let mut marker = "YAML".to_owned();
    while text.contains(&marker) {
        marker.push('_');
    }
    format!("<<{marker}\n{}{marker}", text.replace("${", "$${").replace("%{", "%%{"))
}
