//! What a failure says, and what it keeps to itself.

use super::*;

#[test]
fn everything_missing_is_reported_together_by_resource_and_field() {
    let documents = [
        annotated("Secret", json!({"a": "<user>", "b": "<path:gone#k>"})),
        json!({
            "kind": "Deployment",
            "metadata": {"name": "web", "namespace": "shop"},
            "spec": {"containers": [{"image": "<path:app#v>:<path:app#tag>"}]},
        }),
    ];
    assert_eq!(
        fill(json!({"v": "hunter2"}), &documents).err().unwrap(),
        "cannot replace every placeholder:
  Secret x, data.a: the key \"user\" is missing from app
  Secret x, data.b: no gone
  Deployment shop/web, spec.containers[0].image (placeholder 2 of 2): \
         the key \"tag\" is missing from app
hint: add the key to the secret, or correct the placeholder; a null counts as missing.
hint: add it."
    );
}

#[test]
fn an_absent_annotated_secret_is_reported_once() {
    let document = with_annotation(annotated("Secret", json!(["<a>", "<b>"])), "path", "gone");
    assert_eq!(fill(json!({}), &[document]).err().unwrap().matches("no gone").count(), 1);
}

#[test]
fn brackets_that_may_be_part_of_a_secret_are_not_quoted() {
    for (kind, text) in [
        ("Secret", "pa<hunter2>ss".to_owned()),
        ("Secret", "pa<v|hunter2>ss".to_owned()),
        ("Secret", base64("<hunter2>")),
        ("ConfigMap", "<user password=\"hunter2\"/>".to_owned()),
        ("ConfigMap", "decrypted <hunter2>".to_owned()),
        ("ConfigMap", "decrypted <path:hunter2#k>".to_owned()),
        ("ConfigMap", "decrypted <path:app#hunter2>".to_owned()),
        ("ConfigMap", "<path:a <hunter2#k>".to_owned()),
    ] {
        let error = field(kind, &text, json!("x")).unwrap_err();
        assert_says(&error, &format!("{kind} x, data: "));
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn debug_output_holds_no_value() {
    let shown = format!("{:?}", secret(json!({"a": "hunter2", "b": ["hunter2"]})));
    assert_eq!(shown, r#"{"a": Stored(a string), "b": Stored(a list)}"#);
}

#[test]
fn no_string_causes_a_panic_or_a_leak() {
    let pieces = [
        "<",
        ">",
        "path:",
        "app",
        "#",
        "v",
        "|",
        " ",
        "\n",
        "é",
        "jsonPath ",
        "<v|jsonPath {",
        "}>",
        "{",
        "}",
        "[",
        "]",
        "[?(",
        ")]",
        "@",
        ".",
        "..",
        "*",
        ",",
        ":",
        "-1",
        "'",
        "\"",
        "\\",
        "x",
        "==",
        "{range ",
        "{end}",
        "indent ",
        "a",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..20_000 {
        let length = random.usize(1..12);
        let text: String = (0..length).map(|_| random.choice(pieces).unwrap()).collect();
        for text in [format!("<v|jsonPath {{{text}}}>"), text] {
            if let Err(error) = field("Widget", &text, json!({"a": ["hunter2", {"a": 1}]})) {
                assert!(!error.contains("hunter2"), "{text}: {error}");
            }
        }
    }
}
