//! The variables that the repo-server would send.

use std::process::{Command, Stdio};

use outrigger_engine::{ParameterValue, expand_variables};

use super::application::Application;
use crate::commands::checkout::Checkout;

pub fn of(application: &Application, checkout: &Checkout) -> Vec<(String, String)> {
    let revision = git(checkout, &["rev-parse", "--verify", "HEAD"]);
    let short = |length| revision.chars().take(length).collect();
    let repo_url = match application.repo_url.as_str() {
        "" => git(checkout, &["config", "remote.origin.url"]),
        given => given.to_owned(),
    };
    let inherited = |name| std::env::var(name).unwrap_or_default();
    let build = [
        ("ARGOCD_APP_NAME", application.name.clone()),
        ("ARGOCD_APP_NAMESPACE", application.namespace.clone()),
        ("ARGOCD_APP_PROJECT_NAME", application.project.clone()),
        ("ARGOCD_APP_REVISION", revision.clone()),
        ("ARGOCD_APP_REVISION_SHORT", short(7)),
        ("ARGOCD_APP_REVISION_SHORT_8", short(8)),
        ("ARGOCD_APP_SOURCE_REPO_URL", repo_url),
        ("ARGOCD_APP_SOURCE_PATH", checkout.app.to_string()),
        ("ARGOCD_APP_SOURCE_TARGET_REVISION", application.target_revision.clone()),
        ("KUBE_VERSION", inherited("KUBE_VERSION")),
        ("KUBE_API_VERSIONS", inherited("KUBE_API_VERSIONS")),
    ];
    let lookup = |name: &str| {
        build.iter().find(|(known, _)| *known == name).map(|(_, value)| value.as_str())
    };
    let own = application
        .env
        .iter()
        .map(|(name, value)| (format!("ARGOCD_ENV_{name}"), expand_variables(value, lookup)));
    let build = build.iter().map(|(name, value)| ((*name).to_owned(), value.clone()));
    build.chain(own).chain(ParameterValue::variables(&application.parameters)).collect()
}

/// Empty where there is no git, no repository or no answer.
fn git(checkout: &Checkout, args: &[&str]) -> String {
    if !checkout.root.join(".git").exists() {
        return String::new();
    }
    let output =
        Command::new("git").args(args).current_dir(&checkout.root).stdin(Stdio::null()).output();
    output
        .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
        .unwrap_or_default()
}
