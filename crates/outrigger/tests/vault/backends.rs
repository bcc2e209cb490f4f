//! The stores besides Vault, and what needs a Kubernetes API server.

use std::fs;
use std::os::unix::fs::symlink;

use outrigger_testkit::argocd::Kubernetes;
use outrigger_testkit::stores::{Moto, Vault};
use serde_json::json;

use crate::support::*;

#[test]
fn sops_files_are_read_from_the_repository_only() {
    let bench = Bench::new();
    let (key, file) = encrypted(&bench, "key", "password: from sops\nport: 5432\n", &[]);
    bench.write("../values.enc.yaml", &file).write("../plain.yaml", "password: in clear");
    let outside = bench.mount("outside.yaml", &file);
    symlink(&outside, bench.in_app("../link.yaml")).unwrap();
    let settings = bench.mount("avp.yaml", format!("AVP_TYPE: sops\nSOPS_AGE_KEY_FILE: {key}"));
    let both_ways = |path: &str| {
        let template = format!("<path:{path}#password>");
        bench.write("s.json", secret(&template).to_string());
        [
            bench.generate(&template).unconfigured().under_argo_cd().args(&["-c", &settings]),
            bench.render("pipeline: [auto, vault]").env("AVP_TYPE", "sops").args(&["--keys", &key]),
        ]
    };
    bench.write("../no-extension", &file);
    for run in both_ways("../values.enc.yaml") {
        assert_eq!(run.value(), "from sops");
    }
    for run in both_ways("../no-extension") {
        assert_eq!(run.value(), "from sops");
    }
    for path in ["../../../outside.yaml", &outside, "../link.yaml", "../plain.yaml", "absent.yaml"]
    {
        for run in both_ways(path) {
            run.fails_saying(&[path.trim_start_matches("../")]);
        }
    }
}

#[test]
fn a_projects_sops_files_open_only_with_its_keys() {
    let bench = Bench::new();
    let (key_a, file) = encrypted(&bench, "key-a", "v: of team-a\n", &[]);
    let (key_b, _) = encrypted(&bench, "key-b", "v: unused\n", &[]);
    let template = "<path:../values.yaml#v>";
    bench.write("../values.yaml", file).write("s.json", secret(template).to_string());
    let project = |key: &str| json!({"backend": "sops", "keys": [key], "secretPaths": ["apps"]});
    let projects = json!({"team-a": project(&key_a), "team-b": project(&key_b)});
    let both_ways = |project: &str| {
        let step = bench.render(&format!("pipeline: [auto, vault]\nprojects: {projects}"));
        let drop_in = bench.generate(template).env("OUTRIGGER_AVP_PROJECTS", projects.to_string());
        [
            step.args(&["--project", project]),
            drop_in.under_argo_cd().env("ARGOCD_APP_PROJECT_NAME", project),
        ]
        .map(|run| run.env("SOPS_AGE_KEY_FILE", &key_a))
    };
    for (own, other) in both_ways("team-a").into_iter().zip(both_ways("team-b")) {
        assert_eq!(own.value(), "of team-a");
        other.fails_saying(&["values.yaml"]);
    }
}

#[test]
fn aws_values_have_the_originals_types() {
    let (bench, aws) = (Bench::new(), Moto::start());
    let create = |body| aws.secrets_manager("eu-west-1", "CreateSecret", body);
    create(json!({"Name": "app/db", "SecretString": r#"{"user": "ann", "port": 5432}"#}));
    create(json!({"Name": "app/blob", "SecretBinary": "/wD+"}));
    let generate = |template| {
        let run = bench.generate(template).envs(aws.variables());
        run.env("AVP_TYPE", "awssecretsmanager").env("AWS_REGION", "eu-west-1")
    };
    assert_eq!(generate("<path:app/db#user#AWSCURRENT>").value(), "ann");
    assert_eq!(generate("<path:app/db#port>").value(), 5432);
    assert_eq!(generate("<path:app/blob#SecretBinary>").value(), "/wD+");
    let run = generate("<path:app/db#user>").env("ARGOCD_ENV_AWS_REGION", "us-east-1");
    run.fails_saying(&["AWS_REGION", "applicationSettings"]);
}

/// One test, since the API server is slow to start.
#[test]
fn with_kubernetes() {
    let (bench, cluster) = (Bench::new(), Kubernetes::start());
    let token = bench.mount("token", cluster.service_account_token("argocd", "repo-server"));
    bench.mount("ca.crt", fs::read(cluster.ca_file()).unwrap());
    cluster.run(&["create", "clusterrole", "reader", "--verb=get", "--resource=secrets"]);
    let account = "--serviceaccount=argocd:repo-server";
    cluster.run(&["create", "clusterrolebinding", "reader", "--clusterrole=reader", account]);
    cluster.apply(&json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "avp-team-b", "namespace": "argocd"},
        "stringData": {
            "AVP_TYPE": "vault\n", "AVP_AUTH_TYPE": "token",
            "VAULT_ADDR": bench.front.url(), "VAULT_TOKEN": Vault::ROOT_TOKEN,
        },
    }));
    let in_cluster = |run: Run| {
        run.env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
            .env("KUBERNETES_SERVICE_PORT", cluster.url().rsplit(':').next().unwrap())
            .env("OUTRIGGER_SERVICE_ACCOUNT_DIR", token.strip_suffix("token").unwrap())
    };
    settings_come_from_a_secret_that_the_operator_chose(&bench, &in_cluster);
    secrets_are_read_only_in_listed_namespaces(&bench, &in_cluster);
    each_project_logs_in_with_its_own_role(&bench, &cluster, &in_cluster);
}

fn settings_come_from_a_secret_that_the_operator_chose(
    bench: &Bench,
    in_cluster: &dyn Fn(Run) -> Run,
) {
    let generate =
        |name| in_cluster(bench.generate(DB)).unconfigured().under_argo_cd().args(&["-s", name]);
    assert_eq!(generate("avp-team-b").value(), PASSWORD);
    let chosen = || generate("argocd:avp-team-b").env("ARGOCD_ENV_AVP_SECRET", "team-b");
    chosen().fails_saying(&["ARGOCD_ENV_AVP_SECRET", "OUTRIGGER_AVP_TRUSTED_SOURCES"]);
    assert_eq!(chosen().env("OUTRIGGER_AVP_TRUSTED_SOURCES", "avp-team-b").value(), PASSWORD);

    let projects =
        "{team-a: {secretPaths: [/]}, team-b: {secretPaths: [/], settingsSecret: avp-team-b}}";
    let of = |run: Run, project| {
        run.env("OUTRIGGER_AVP_PROJECTS", projects).env("ARGOCD_APP_PROJECT_NAME", project)
    };
    assert_eq!(of(chosen(), "team-b").value(), PASSWORD);
    of(generate("avp-team-b"), "team-a").fails_saying(&["belongs to another project"]);

    bench.write("s.json", secret(DB).to_string());
    for spec in [
        "pipeline: [auto, {vault: {secretName: avp-team-b}}]",
        &format!("pipeline: [auto, vault]\nprojects: {projects}"),
    ] {
        let run = in_cluster(bench.render(spec)).unconfigured().args(&["--project", "team-b"]);
        assert_eq!(run.value(), PASSWORD);
    }
}

fn secrets_are_read_only_in_listed_namespaces(bench: &Bench, in_cluster: &dyn Fn(Run) -> Run) {
    let generate = || {
        let run = in_cluster(bench.generate("<path:avp-team-b#AVP_AUTH_TYPE>"));
        run.env("AVP_TYPE", "kubernetessecret")
    };
    generate().fails_saying(&["OUTRIGGER_SECRET_NAMESPACES"]);
    let listed = || generate().env("OUTRIGGER_SECRET_NAMESPACES", "argocd");
    assert_eq!(listed().env("OUTRIGGER_AVP_SECRET_PATHS", "argocd:").value(), "token");
    listed().env("OUTRIGGER_AVP_SECRET_PATHS", "avp-team-b:").fails_saying(&["not among"]);
}

fn each_project_logs_in_with_its_own_role(
    bench: &Bench,
    cluster: &Kubernetes,
    in_cluster: &dyn Fn(Run) -> Run,
) {
    let vault = &bench.vault;
    vault.enable_login("kubernetes", "kubernetes");
    let config = json!({
        "kubernetes_host": cluster.url(),
        "kubernetes_ca_cert": fs::read_to_string(cluster.ca_file()).unwrap(),
        "token_reviewer_jwt": cluster.admin_token(),
        "disable_local_ca_jwt": true,
    });
    vault.write("auth/kubernetes/config", config);
    for team in ["team-a", "team-b"] {
        vault.allow(team, &format!("secret/data/{team}/*"));
        let role = json!({
            "bound_service_account_names": "repo-server",
            "bound_service_account_namespaces": "argocd",
            "token_policies": team,
        });
        vault.write(&format!("auth/kubernetes/role/{team}"), role);
    }
    bench.write("s.json", secret("<path:secret/data/team-a/db#v>").to_string());
    let spec = "pipeline: [auto, vault]\nprojects: \
                {a: {secretPaths: [/], vaultRole: team-a}, b: {secretPaths: [/], vaultRole: team-b}}";
    let render = |project| {
        in_cluster(bench.render(spec)).env("AVP_AUTH_TYPE", "k8s").args(&["--project", project])
    };
    assert_eq!(render("a").value(), "of team-a");
    render("b").fails_saying(&["denied"]);
}
