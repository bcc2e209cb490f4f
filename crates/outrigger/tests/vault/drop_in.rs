//! The command line, input and output of `avp generate`.

use std::os::unix::fs::symlink;

use outrigger_testkit::argocd::Call;
use serde_json::json;

use crate::support::*;

#[test]
fn output_is_sorted_yaml_with_a_separator_after_each_document() {
    let input = "
# A comment.
kind: ConfigMap
metadata:
  name: c
  annotations: {avp.kubernetes.io/path: secret/data/db, avp.kubernetes.io/secret-version: '1'}
data: {old: <password>, port: '<path:secret/data/db#port#2>'}
---
---
kind: Widget
metadata: {annotations: {avp.kubernetes.io/kv-version: '1'}}
spec: [<path:kv/old#v>]
";
    let output = Bench::new().run(&["avp", "generate", "-"]).stdin(input).output();
    let expected = r#"data:
  old: first
  port: "5432"
kind: ConfigMap
metadata:
  annotations:
    avp.kubernetes.io/path: secret/data/db
    avp.kubernetes.io/secret-version: "1"
  name: c
---
kind: Widget
metadata:
  annotations:
    avp.kubernetes.io/kv-version: "1"
spec:
- from kv 1
---
"#;
    assert_eq!((output.stdout.as_str(), output.stderr.as_str()), (expected, ""));
}

#[test]
fn a_folder_is_walked_depth_first_in_byte_order() {
    let bench = Bench::new();
    for name in ["b.yml", "a.yaml", "a/z.json", ".hidden/x.yaml", "Z.yaml", "no.YAML", "no.txt"] {
        bench.write(name, json!({"kind": name}).to_string());
    }
    bench.write("../base/linked.yaml", "kind: linked");
    symlink("../base/linked.yaml", bench.in_app("c.yaml")).unwrap();
    symlink("../base", bench.in_app("folder")).unwrap();
    let documents = bench.run(&["avp", "generate", "./"]).under_argo_cd().documents();
    let kinds: Vec<_> = documents.iter().map(|document| &document["kind"]).collect();
    assert_eq!(kinds, [".hidden/x.yaml", "Z.yaml", "a/z.json", "a.yaml", "b.yml", "linked"]);
    assert_eq!(bench.run(&["avp", "generate", "b.yml"]).documents(), [json!({"kind": "b.yml"})]);
}

#[test]
fn input_that_is_no_manifest_is_named() {
    let bench = Bench::new();
    let generate = |path| bench.run(&["avp", "generate", path]);
    generate(".").fails_saying(&["no YAML or JSON files"]);
    generate("absent").fails_saying(&["cannot read absent"]);
    bench.write("values.yaml", "kind: Fine\n---\nreplicas: 2\n");
    generate(".").fails_saying(&["values.yaml, line 3", "no `kind`"]);
    generate("-").stdin("kind: A\n  b: c\n").fails_saying(&["stdin, line 2"]);
    assert_eq!(bench.run(&["avp", "generate"]).output().code, Some(2));
}

#[test]
fn all_that_is_missing_is_reported_at_once_and_nothing_is_printed() {
    let templates = [DB, "<path:secret/data/db#user>", "<path:secret/data/gone#k>"];
    let input = templates.map(|template| secret(template).to_string()).join("\n");
    Bench::new().generate("").stdin(input).fails_saying(&[
        "Secret s, stringData.v: the key \"user\" is missing from secret/data/db",
        "secret/data/gone",
    ]);
}

#[test]
fn a_quirk_that_loses_text_is_kept_with_a_warning() {
    let address = "<path:secret/data/db#host>:<path:secret/data/db#port>";
    let output = Bench::new().generate(address).output();
    assert_says(&output.stdout, &["v: 5432\n"]);
    assert_says(&output.stderr, &["warning: Secret s, stringData.v", "text around it is lost"]);
}

#[test]
fn each_path_is_read_once_after_one_login_and_no_token_is_saved() {
    let bench = Bench::new();
    bench.vault.enable_login("approle", "approle");
    bench.vault.allow("all", "secret/*");
    let login = bench.vault.approle("all", json!({"token_policies": ["all"]}));
    let generate = |template: &str| {
        let run = bench.generate(template).envs(login.clone()).env("HOME", bench.in_app(""));
        run.env("VAULT_ADDR", bench.front.url()).value()
    };
    assert_eq!(generate("no placeholder"), "no placeholder");
    assert_eq!(bench.front.requests().len(), 0);
    generate(&format!("{DB}{DB}<path:secret/data/db#host><path:secret/data/team-a/db#v>"));
    assert_eq!(["login", "data/db", "team-a/db"].map(|part| bench.front.count(part)), [1; 3]);
    assert_eq!(bench.in_app("").read_dir().unwrap().count(), 0);
}

#[test]
fn the_originals_other_flags_are_taken_and_reveal_nothing() {
    let bench = Bench::new();
    let run = bench.generate(DB).args(&[
        "surplus",
        "--verbose-sensitive-output",
        "--disable-token-cache=true",
    ]);
    assert_eq!(run.value(), PASSWORD);
    assert!(bench.run(&["avp", "version"]).output().stdout.starts_with("argocd-vault-plugin v1."));
}

#[test]
fn a_shell_pipeline_runs_unchanged_and_a_failed_helm_is_no_empty_success() {
    let bench = Bench::new();
    let template = format!(
        "apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\ndata:\n  v: {{{{ b64enc \"{DB}\" }}}}\n"
    );
    bench.write("Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");
    bench.write("templates/secret.yaml", template);
    let spec = "generate: {command: [sh, -c, 'helm template . | argocd-vault-plugin generate -']}";
    let launch = bench.sidecar(spec).tools(&["helm"]).tool_at("argocd-vault-plugin", BINARY);
    let sidecar = launch.start();
    let generate = || sidecar.named("p").generate(&Call::new(&bench.archive(), APP));
    assert_eq!(generate().ok()[0]["data"]["v"], "a1g5LXF6N0x3Mg==");

    bench.write("templates/broken.yaml", "{{ fail \"no such chart\" }}");
    assert_says(&generate().error(), &["no such chart", "no manifest on stdin"]);
}

#[test]
fn empty_input_passes_where_it_cannot_prune_by_accident() {
    let bench = Bench::new();
    let empty = || bench.generate("").stdin("");
    let allowed = json!([{"name": "allow-empty", "string": "true"}]).to_string();
    for run in [
        empty(),
        empty().under_argo_cd().stdin("---\n# Source: excluded.yaml\n"),
        empty().under_argo_cd().env("ARGOCD_APP_PARAMETERS", allowed),
    ] {
        assert!(run.documents().is_empty());
    }
    empty().under_argo_cd().fails_saying(&["allow-empty"]);
}
