//! `jsonPath` against the real kubectl, which has the same library as argocd-vault-plugin.

use outrigger_testkit::tools;

use super::*;

const TEMPLATES: &[&str] = &[
    "plain {.s} text {$.s}{@.s}",
    "{.n} {.f} {.big} {.tiny} {.t} {.nil} {.empty}",
    "{.list}{.users[0]}{.html}",
    "{.list[0]} {.list[-1]} {.list[]}",
    "{.list[1:3]}/{.list[:-1]}/{.list[-2:]}/{.list[::2]}/{.list[*]}/{.list[9:9]}",
    "{.list[0,2]} {.users[0]['name', 'age']}",
    "{.users[*].name} {.users.*.age} {.one.*} {.s.*}",
    "{.users..name} {.one..}",
    r"{.dotted.a\.b} {.dotted['a\.b']} {['one']['k']}",
    r#"{.users[?(@.name=="ann")].age} {.users[?(@.name != 'ann')].name}"#,
    "{.users[?(@.age<40)].name} {.users[?(@.age<=41)].name} {.users[?(@.on==true)].name}",
    "{.users[?(@.tags)].name} {.users[?(@.name[0])].name} {.users[?(@.name=='a)b')].name}",
    r#"{range .users[*]}{.name}={.age}{"\n"}{end}done"#,
    "{range .grid[*]}[{range @[*]}{@},{end}]{end}",
    "{range .none[*]}x{end}y",
    r#"{'{"a":'}{"\t\x41\101\u00e9\""}{'\''} {1} {-2.5} {true}"#,
    "{.grid[*][0]} {.nil[0]}",
    // The rest fail.
    "{.absent}",
    "{.dotted['a.b']}",
    "{.list[9]}",
    "{.list[-9]}",
    "{.list[3:1]}",
    "{.list[::0]}",
    "{.s[0]}",
    "{.one[?(@.k)]}",
    "{.users[?(@.tags[0]=='x')].name}",
    "{.users[?(@.name==1)].name}",
    "{.users[?(@.name='ann')].name}",
    "{range .none[*]}{.name}{end}",
    "{.s",
    "{s}",
    "{end}",
    r#"{"\q"}"#,
    "{.one....k}",
];

#[test]
fn templates_give_what_kubectl_gives() {
    let object = json!({
        "apiVersion": "v1", "kind": "Widget", "metadata": {"name": "x"},
        "s": "hi", "n": 80, "f": 0.5, "big": 12345678.5, "tiny": 0.00001, "t": true, "nil": null,
        "empty": "", "none": [], "list": ["a", "b", "c", "d"], "grid": [[1, 2], [3]],
        "one": {"k": 1}, "dotted": {"a.b": "dot"}, "html": {"z": "<&>", "a": [1.5, null]},
        "users": [
            {"name": "ann", "age": 30, "on": true, "tags": ["x"]},
            {"name": "bob", "age": 41, "on": false},
        ],
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, object.to_string()).unwrap();
    let mut differences = Vec::new();
    let mut failures = 0;
    for template in TEMPLATES {
        let kubectl = tools::isolated(tools::path("kubectl"))
            .args(["label", "--local", "a=b", "--allow-missing-template-keys=false", "-f"])
            .arg(file.path())
            .arg(format!("--output=jsonpath={template}"))
            .output()
            .unwrap();
        let theirs = kubectl.status.success().then(|| String::from_utf8(kubectl.stdout).unwrap());
        failures += usize::from(theirs.is_none());
        let ours =
            field("Widget", &format!("<v | jsonPath {template}>"), object.to_string().into());
        if ours.as_ref().ok().and_then(|(text, _)| text.as_str()) != theirs.as_deref() {
            differences.push(format!("{template}\n  ours: {ours:?}\n  kubectl: {theirs:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert_eq!(failures, 17);
}

#[test]
fn a_number_from_vault_keeps_its_digits_and_compares_as_text_too() {
    let ports = json!([{"port": 12345678}]);
    let template = r#"<v | jsonPath {[?(@.port=="12345678")].port}>"#;
    assert_eq!(field("Widget", template, ports), quietly("12345678"));
}
