//! Reads from the real Vault's KV engines.

use outrigger_stores::{Backend, Deadline, Fault, SecretRequest, Value};
use outrigger_testkit::stores::{Mock, Response, Vault};
use serde_json::json;

use crate::support::{Sidecar, at, fails, kv1, texts, vault_at, version_of};

fn start() -> (Vault, Sidecar) {
    let vault = Vault::start();
    vault.mount("kv", "kv");
    let sidecar = Sidecar::new(Backend::Vault, vault.variables());
    (vault, sidecar)
}

#[test]
fn both_engines_give_their_entries_versions_and_types() {
    let (vault, sidecar) = start();
    vault.put("secret/data/app", json!({"password": "old"}));
    vault.put("secret/data/app", json!({"password": "new"}));
    assert_eq!(sidecar.read("secret/data/app"), texts(&[("password", "new")]));
    assert_eq!(sidecar.read("/secret//data/app/"), texts(&[("password", "new")]));
    assert_eq!(sidecar.ask(version_of("secret/data/app", "1")), texts(&[("password", "old")]));

    vault.write("kv/typed", json!({"n": 9007199254740993_u64, "l": [true, null], "m": {"s": "2"}}));
    let typed =
        sidecar.ask(SecretRequest { version: Some("7".into()), ..kv1("kv/typed") }).unwrap();
    assert_eq!(typed["n"], Value::Number("9007199254740993".into()));
    assert_eq!(typed["l"], Value::List(vec![Value::Bool(true), Value::Null]));
    assert_eq!(typed["m"], Value::Map(texts(&[("s", "2")]).unwrap()));

    vault.write("kv/a%20b%3Fc%23d%2541", json!({"k": "odd name"}));
    assert_eq!(sidecar.ask(kv1("kv/a b?c#d%41")), texts(&[("k", "odd name")]));
}

#[test]
fn a_failure_says_whether_vault_lacks_denies_or_is_sealed() {
    let (vault, sidecar) = start();
    vault.put("secret/data/app", json!({"password": "hunter2"}));
    vault.write("kv/app", json!({"password": "hunter2"}));
    fails(sidecar.read("secret/data/none"), Fault::Absent, "did not find \"secret/data/none\"");
    fails(sidecar.read("secret/app"), Fault::Absent, "data/ after its mount");
    fails(sidecar.read("kv/app"), Fault::Misconfigured, "AVP_KV_VERSION");
    fails(sidecar.ask(version_of("secret/data/app", "9")), Fault::Absent, "version \"9\"");
    vault.call("DELETE", "secret/data/app", json!({}));
    fails(sidecar.read("secret/data/app"), Fault::Absent, "is deleted");

    let token = vault.token("default");
    let denied = sidecar.with(&[("VAULT_TOKEN", &token)]).read("secret/data/app");
    assert!(!fails(denied, Fault::Denied, "denied \"secret/data/app\"").contains(&token));
    let unknown = sidecar.with(&[("VAULT_TOKEN", "hvs.unknown")]).read("secret/data/app");
    fails(unknown, Fault::Denied, "invalid token");

    vault.seal();
    fails(sidecar.read("secret/data/app"), Fault::Sealed, "is sealed");
}

#[test]
fn a_path_is_read_once_a_render_and_never_kept() {
    let (vault, sidecar) = start();
    let counter = Mock::in_front_of(vault.url());
    let sidecar = sidecar.with(&[("VAULT_ADDR", &counter.url())]);
    vault.put("secret/data/a", json!({"k": "first"}));
    let keyed = SecretRequest { key: Some("k".into()), ..version_of("secret/data/a", "") };
    let answers =
        sidecar.read_all(&[at("secret/data/a"), at("secret/data/b"), keyed], Deadline::none());
    assert_eq!([&answers[0], &answers[2]], [&texts(&[("k", "first")]); 2]);
    assert!(answers[1].is_err());
    assert_eq!(counter.requests().len(), 2);

    vault.put("secret/data/a", json!({"k": "rotated"}));
    assert_eq!(sidecar.read("secret/data/a"), texts(&[("k", "rotated")]));
}

#[test]
fn dot_segments_and_vaults_own_endpoints_are_refused_unasked() {
    let vault = Mock::start(|_| Response::new(200, json!({"data": {"id": "hvs.sidecar"}})));
    let sidecar = vault_at(&vault.url());
    for path in [
        "auth/token/lookup-self",
        "/auth/token/lookup-self",
        "//sys/mounts",
        "identity/entity/id/x",
        "cubbyhole/x",
        "%61uth/token/lookup-self",
        "auth%2Ftoken/lookup-self",
        "kv/../auth/token/lookup-self",
        "kv/%2e%2E/other",
        "kv/./app",
    ] {
        fails(sidecar.ask(kv1(path)), Fault::Forbidden, "path");
    }
    let through_namespace = sidecar.with(&[("VAULT_NAMESPACE", "auth/token")]);
    fails(through_namespace.ask(kv1("lookup-self")), Fault::Forbidden, "refused");
    assert_eq!(vault.requests().len(), 0);
}

/// Namespaces are in Vault Enterprise alone, so a mock stands in.
#[test]
fn behind_a_namespace_they_are_refused_too() {
    let vault = Mock::start(|_| Response::new(200, json!({"data": {"type": "ns_token"}})));
    let sidecar = vault_at(&vault.url()).with(&[("VAULT_NAMESPACE", "org")]);
    fails(sidecar.ask(kv1("team/auth/token/lookup-self")), Fault::Forbidden, "refused");
    let [probe] = &vault.requests()[..] else { panic!("one request") };
    assert_eq!(probe.path(), "/v1/sys/internal/ui/mounts/team/auth/token/lookup-self");
    assert_eq!(probe.header("x-vault-namespace"), "org");
}

#[test]
fn a_secret_may_have_a_reserved_word_in_its_name() {
    let (vault, sidecar) = start();
    vault.write("kv/auth/db", json!({"k": "one"}));
    vault.put("secret/data/identity/db", json!({"k": "two"}));
    vault.allow("one", "kv/auth/db");
    let limited = sidecar.with(&[("VAULT_TOKEN", &vault.token("one"))]);
    assert_eq!(limited.ask(kv1("kv/auth/db")), texts(&[("k", "one")]));
    assert_eq!(sidecar.read("secret/data/identity/db"), texts(&[("k", "two")]));
    fails(sidecar.ask(kv1("team/auth/token/lookup-self")), Fault::Denied, "refused");
}

#[test]
fn backends_that_are_not_built_in_say_what_to_do() {
    assert_eq!(Backend::from_name(" vault\n"), Ok(Backend::Vault));
    let error = |name| Backend::from_name(name).unwrap_err().to_string();
    assert!(error("1passwordconnect").contains("as a command"));
    assert!(error("").contains("AVP_TYPE is not set"));
    assert!(error("valut").contains("one of: vault, "));
}
