//! The same parameters are announced.

use outrigger_testkit::argocd::{Archive, generating, shell};

use super::both;
use crate::support::*;

const STATIC: &str = "
  static:
    - {name: size, title: Size, tooltip: How large, required: true, string: small}
    - {name: zones, itemType: string, collectionType: array, array: [a, b]}
    - {name: tags, collectionType: map, map: {team: web, tier: '1'}}
    - {name: bare}";

#[test]
fn static_and_dynamic_parameters_are_announced_alike() {
    let dynamic = shell(". ./announce.sh");
    let sidecars =
        both(&format!("{}parameters:{STATIC}\n  dynamic: {dynamic}", generating("true")));
    let outputs = [
        r#"[]"#,
        r#"null"#,
        r#"[{"name": "size", "string": "twice"}, {}]"#,
        r#"[{"name": "a", "title": "ü", "required": true, "array": ["1"], "map": {"k": "v"}}]"#,
        r#"[{"name": "a", "itemType": "number", "collectionType": "array", "unknown": 1}]"#,
        r#"[{"Name": "a", "TOOLTIP": "Go ignores case"}]"#,
        r#"[{"name": "a", "string": null, "array": null, "map": null, "required": null}]"#,
        r#"[{"name": "a", "array": ["x", null], "map": {"k": null}}]"#,
        r#"[{"name": "a", "string": 1}]"#,
        r#"[{"name": "a", "array": [1]}]"#,
        r#"{"name": "a"}"#,
        r#"[] []"#,
        r#"- name: a"#,
        r#""#,
    ];
    let scripts = outputs.map(|output| format!("echo '{output}'"));
    let mut differences = Vec::new();
    for script in scripts.iter().map(String::as_str).chain(["echo []; false"]) {
        let archive = Archive::of_files([("apps/web/announce.sh", script)]);
        let [stock, ours] =
            sidecars.each_ref().map(|it| it.named(PLUGIN).parameters(&call(&archive)).outcome);
        if stock.as_ref().ok() != ours.as_ref().ok() {
            differences.push(format!("{script}\nstock: {stock:?}\nours: {ours:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}

#[test]
fn static_parameters_alone_and_none_at_all_are_announced_alike() {
    for (parameters, count) in [(format!("parameters:{STATIC}"), 4), (String::new(), 0)] {
        let [stock, ours] = both(&(generating("true") + &parameters))
            .map(|sidecar| sidecar.named(PLUGIN).parameters(&call(&web())).ok());
        assert_eq!(stock.len(), count);
        assert_eq!(ours, stock);
    }
}
