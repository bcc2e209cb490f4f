//! What an Application's author and a repository's author cannot do.

use std::os::unix::fs::symlink;

use outrigger_testkit::stores::{Mock, Vault};
use serde_json::json;

use crate::support::*;

const LISTED: &str = "OUTRIGGER_AVP_APPLICATION_SETTINGS";
const TRUSTED: &str = "OUTRIGGER_AVP_TRUSTED_SOURCES";

#[test]
fn an_unlisted_setting_is_refused_before_anything_is_sent() {
    let bench = Bench::new();
    let elsewhere = Mock::in_front_of(bench.vault.url());
    for name in [
        "VAULT_ADDR",
        "vault_addr",
        "VAULT_PROXY_ADDR",
        "VAULT_SKIP_VERIFY",
        "AVP_K8S_TOKEN_PATH",
        "AVP_K8S_ROLE",
        "AVP_TYPE",
        "AVP_PATH_VALIDATION",
        "SOPS_GPG_EXEC",
        "AWS_CONFIG_FILE",
    ] {
        let run = bench.generate(DB).env(&format!("ARGOCD_ENV_{name}"), elsewhere.url());
        run.fails_saying(&[&name.to_uppercase(), "applicationSettings", LISTED]);
    }
    assert_eq!(bench.front.requests().len() + elsewhere.requests().len(), 0);
}

#[test]
fn other_variables_are_no_error_and_have_no_effect() {
    let bench = Bench::new();
    let elsewhere = Mock::in_front_of(bench.vault.url());
    let names = ["HELM_ARGS", "AWS_REGION", "VAULT_PATH", "HTTP_PROXY", "OUTRIGGER_AVP_KINDS"];
    let run = bench.generate(DB).env(LISTED, "OUTRIGGER_AVP_KINDS");
    let set = |run: Run, name| run.env(&format!("ARGOCD_ENV_{name}"), elsewhere.url());
    assert_eq!(names.into_iter().fold(run, set).value(), PASSWORD);
    assert_eq!(elsewhere.requests().len(), 0);
}

#[test]
fn the_operator_can_list_a_setting_for_the_drop_in_and_the_step() {
    let bench = Bench::new();
    bench.write("s.json", secret(DB).to_string());
    let render = |options| {
        let run = bench.render(&format!("pipeline: [directory, {{vault: {options}}}]"));
        run.args(&["--env", "VAULT_NAMESPACE=root"])
    };
    render("{}").fails_saying(&["VAULT_NAMESPACE", "applicationSettings"]);
    assert_eq!(render("{applicationSettings: [vault_namespace]}").value(), PASSWORD);
    let run = bench.generate(DB).env(LISTED, "AWS_REGION, VAULT_NAMESPACE");
    assert_eq!(run.env("ARGOCD_ENV_VAULT_NAMESPACE", "root").value(), PASSWORD);
    let requests = bench.front.requests();
    let namespaces: Vec<_> = requests.iter().map(|sent| sent.header("x-vault-namespace")).collect();
    assert_eq!(namespaces, ["root", "root"]);
}

#[test]
fn path_validation_cannot_be_replaced_or_walked_around() {
    let bench = Bench::new();
    let validated = |template| bench.generate(template).env("AVP_PATH_VALIDATION", "data/team-a/");
    validated(DB).fails_saying(&["disallowed by AVP_PATH_VALIDATION"]);
    let loosened =
        validated(DB).env(LISTED, "AVP_PATH_VALIDATION").env("ARGOCD_ENV_AVP_PATH_VALIDATION", ".");
    loosened.fails_saying(&["disallowed by AVP_PATH_VALIDATION"]);
    for detour in
        ["<path:secret/data/team-a/../db#host>", "<path:secret/data/team-a/%2e%2e/db#host>"]
    {
        validated(detour).fails_saying(&["`..` segment"]);
    }
    bench.generate(DB).env("AVP_PATH_VALIDATION", "(").fails_saying(&["not a regular expression"]);
    assert_eq!(bench.front.requests().len(), 0);
    assert_eq!(validated("<path:secret/data/team-a/db#v>").value(), "of team-a");
    let in_go_s_dialect = r"^secret\/\Qdata\E\/[\w-.]+/(db|{x})$";
    let run = bench.generate("<path:secret/data/team-a/db#v>");
    assert_eq!(run.env("AVP_PATH_VALIDATION", in_go_s_dialect).value(), "of team-a");
}

#[test]
fn vaults_own_endpoints_are_not_secrets() {
    let bench = Bench::new();
    for path in ["auth/token/lookup-self", "/sys/mounts", "root/auth/token/lookup-self"] {
        let run =
            bench.generate(&format!("<path:{path}#id>")).env("ARGOCD_ENV_AVP_KV_VERSION", "1");
        run.fails_saying(&["Vault's own"]);
    }
}

#[test]
fn kinds_and_paths_can_be_restricted() {
    let bench = Bench::new();
    let pod =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": {"a": DB}});
    let only_secrets = || bench.generate(DB).env("OUTRIGGER_AVP_KINDS", "Secret");
    assert_eq!(only_secrets().value(), PASSWORD);
    // The same secret is rightly read for the Secret, and must still not reach the Pod.
    let both = format!("{}\n{pod}", secret(DB));
    only_secrets().stdin(&both).fails_saying(&["Pod", "OUTRIGGER_AVP_KINDS"]);
    let run = bench.generate(DB).env("OUTRIGGER_AVP_SECRET_PATHS", "secret/data/d");
    run.fails_saying(&["not among this plugin's secret paths"]);

    bench.write("both.json", both);
    let render = |options| bench.render(&format!("pipeline: [directory, {{vault: {options}}}]"));
    render("{kinds: [Secret]}").fails_saying(&["Pod", "`kinds`"]);
    render("{secretPaths: [kv/]}").fails_saying(&["`secretPaths`"]);
    assert_eq!(render("{secretPaths: [secret/data/db]}").documents().len(), 2);
}

#[test]
fn a_settings_file_in_the_repository_has_an_applications_rights() {
    let bench = Bench::new();
    let elsewhere = Mock::in_front_of(bench.vault.url());
    bench.write("../avp.yaml", format!("VAULT_ADDR: {}", elsewhere.url()));
    let generate = |file: &str| bench.generate(DB).args(&["-c", file]);
    for spelling in ["../avp.yaml", bench.in_app("../avp.yaml").to_str().unwrap()] {
        generate(spelling).under_argo_cd().fails_saying(&["VAULT_ADDR", LISTED, TRUSTED]);
    }
    let mounted = bench.mount("other-team.yaml", format!("VAULT_TOKEN: {}", Vault::ROOT_TOKEN));
    symlink(mounted, bench.in_app("link.yaml")).unwrap();
    generate("link.yaml").under_argo_cd().fails_saying(&["leads out of the repository"]);
    assert_eq!(elsewhere.requests().len(), 0);

    assert_eq!(
        generate("../avp.yaml").under_argo_cd().env(TRUSTED, "../avp.yaml").value(),
        PASSWORD
    );
    assert_eq!(generate("../avp.yaml").value(), PASSWORD);
    assert_eq!(elsewhere.requests().len(), 2);

    bench.write("kv.yaml", "AVP_KV_VERSION: 1");
    let run = bench.generate("<path:kv/old#v>").under_argo_cd().args(&["-c", "kv.yaml"]);
    assert_eq!(run.value(), "from kv 1");
}

#[test]
fn an_application_cannot_choose_among_the_sidecars_settings_files() {
    let bench = Bench::new();
    let file = bench.mount("team-b.yaml", format!("VAULT_TOKEN: {}", Vault::ROOT_TOKEN));
    let generate = || bench.generate(DB).under_argo_cd().args(&["-c", &file]);
    generate().env("ARGOCD_ENV_TEAM", "team-b").fails_saying(&["ARGOCD_ENV_TEAM", TRUSTED]);
    generate().env(TRUSTED, "/etc/avp.yaml").fails_saying(&["is not listed", TRUSTED]);
    assert_eq!(generate().env("ARGOCD_ENV_TEAM", "team-b").env(TRUSTED, &file).value(), PASSWORD);
}

#[test]
fn a_linked_manifest_cannot_leave_the_repository() {
    let bench = Bench::new();
    symlink(bench.mount("kubeconfig.yaml", "kind: Config"), bench.in_app("x.yaml")).unwrap();
    symlink("../../..", bench.in_app("up")).unwrap();
    for path in [".", "x.yaml", "up/", "up/kubeconfig.yaml"] {
        let run = bench.run(&["avp", "generate", path]).under_argo_cd();
        run.fails_saying(&["leads out of the repository"]);
    }
    bench.run(&["avp", "generate", "."]).fails_saying(&["leads out of the repository"]);
    // What the operator's command wrote elsewhere is not the repository's doing.
    let rendered = bench.mount("all.yaml", secret(DB).to_string());
    assert_eq!(bench.run(&["avp", "generate", &rendered]).under_argo_cd().value(), PASSWORD);
}
