//! Our fields of the ArgoCD resource.

use serde_json::json;

use crate::{EVERYTHING, documents, named, object, printed};

#[test]
fn settings_are_variables_because_the_operator_owns_the_config_maps() {
    let objects = documents(&printed("operator", EVERYTHING));
    let spec = &object(&objects, "argocd")["spec"];
    for (program, variable, value) in [
        ("server", "ARGOCD_SERVER_REPO_SERVER_TIMEOUT_SECONDS", "300"),
        ("controller", "ARGOCD_APPLICATION_CONTROLLER_REPO_SERVER_TIMEOUT_SECONDS", "300"),
        ("repo", "ARGOCD_EXEC_TIMEOUT", "300s"),
        ("repo", "ARGOCD_REPO_SERVER_PLUGIN_USE_MANIFEST_GENERATE_PATHS", "true"),
        ("repo", "ARGOCD_REPO_SERVER_PLUGIN_TAR_EXCLUSIONS", ".git/*"),
    ] {
        assert_eq!(named(&spec[program]["env"], variable)["value"], value, "{variable}");
    }
    assert!(spec["cmdParams"].is_null() && spec["extraConfig"].is_null());
}

#[test]
fn the_image_is_left_for_the_operator_to_fill_in() {
    let objects = documents(&printed("operator", &[]));
    let sidecar =
        named(&object(&objects, "argocd")["spec"]["repo"]["sidecarContainers"], "outrigger");
    assert!(sidecar.is_object() && sidecar["image"].is_null());
}

#[test]
fn the_instance_is_that_of_openshift_gitops_unless_another_is_named() {
    let metadata = |flags: &[&str]| documents(&printed("operator", flags))[1]["metadata"].clone();
    assert_eq!(
        metadata(&["--openshift"]),
        json!({"name": "openshift-gitops", "namespace": "openshift-gitops"})
    );
    assert_eq!(
        metadata(&["--openshift", "--name=team", "--namespace=cd"]),
        json!({"name": "team", "namespace": "cd"})
    );
}
