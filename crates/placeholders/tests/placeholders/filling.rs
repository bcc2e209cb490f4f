//! Annotations, and the rules of types and base64.

use super::*;

#[test]
fn a_string_is_spliced_in_and_never_read_again() {
    assert_eq!(field("Widget", "<v>", json!("2")), quietly("2"));
    assert_eq!(field("Widget", "<v>", json!("")), quietly(""));
    assert_eq!(field("Widget", "a<v>b<s>", json!("<s>\nk: v")), quietly("a<s>\nk: vbtext"));
}

#[test]
fn other_types_are_kept_even_in_a_secret() {
    for value in [json!(4), json!(0.25), json!(false), json!(["a"]), json!({"a": 1})] {
        assert_eq!(field("Secret", "<v>", value.clone()), quietly(value));
    }
}

#[test]
fn a_number_displaces_the_text_around_it_with_a_warning() {
    let (value, warning) = field("Widget", "<s>:<v>", json!(5432)).unwrap();
    assert_eq!(value, 5432);
    assert_says(&warning, "Widget x, data: a value that is a number became the whole field");
    assert_eq!(field("Widget", "<s>:<v | jsonPath {@}>", json!(5432)), quietly("text:5432"));
}

#[test]
fn a_config_map_gets_text_or_an_error() {
    assert_eq!(field("ConfigMap", "<v>", json!(0.25)), quietly("0.25"));
    assert_eq!(field("ConfigMap", "<v | jsonParse>", json!("true")), quietly("true"));
    for (template, value, found) in [
        ("<v>", json!({}), "a map"),
        ("<v>", json!([]), "a list"),
        ("<v | jsonParse>", json!("1"), "a number"),
    ] {
        let error = field("ConfigMap", template, value).unwrap_err();
        assert_says(&error, &format!("must be text, but the value is {found}"));
    }
}

#[test]
fn only_a_secret_is_searched_inside_base64() {
    let encoded = base64("pw=<v>");
    assert_eq!(field("Secret", &encoded, json!("x")), quietly(base64("pw=x")));
    assert_eq!(field("Secret", &base64("<v>"), json!(7)), quietly(base64("7")));
    assert_eq!(field("ConfigMap", &encoded, json!("x")), quietly(encoded));
    let twice = base64(base64("x"));
    assert_eq!(field("Secret", &base64("<v | base64encode>"), json!("x")), quietly(twice));
}

#[test]
fn bytes_survive_base64_and_warn_elsewhere() {
    let bytes = b"\xff\x00\xfe";
    let secret = Secret::from([
        ("text".into(), Stored::Text(bytes.to_vec())),
        ("binary".into(), Stored::Binary(bytes.to_vec())),
    ]);
    let around = base64(b"\x80<text>\x81");
    let data = json!(["<text | base64encode>", "<binary>", around, "<text>"]);
    let filled = fill_from(secret, &[annotated("Secret", data)]).unwrap();
    let expected = [base64(bytes), base64(bytes), base64(b"\x80\xff\x00\xfe\x81")];
    assert_eq!(filled.documents[0]["data"].as_array().unwrap()[..3], expected);
    assert_eq!(filled.warnings.len(), 1);
    assert_says(&filled.warnings[0].to_string(), "data[3]: the value is not UTF-8");
}

#[test]
fn keys_and_lists_within_lists_are_left_alone() {
    let data = json!({"<v>": ["<v>", ["<v>"], {"a": "<v>"}]});
    let filled = fill(json!({"v": "x"}), &[annotated("Widget", data)]).unwrap();
    assert_eq!(filled.documents[0]["data"], json!({"<v>": ["x", ["<v>"], {"a": "x"}]}));
}

#[test]
fn the_version_annotation_is_not_for_inline_placeholders_but_the_kv_version_is() {
    let document = annotated("Widget", json!(["<path:b#k>", "<path:c#k#3>"]));
    let document = with_annotation(document, "secret-version", "2");
    let templates = Templates::new(vec![with_annotation(document, "kv-version", "1")], &|_| false);
    let wants: Vec<_> = templates.wanted().into_iter().map(|used| used.want).collect();
    let asked: Vec<_> = wants.iter().map(|w| (&*w.path, w.version.as_deref())).collect();
    assert_eq!(asked, [("app", Some("2")), ("b", None), ("c", Some("3"))]);
    assert!(wants.iter().all(|want| want.kv_version.as_deref() == Some("1")));
}

#[test]
fn ignore_stops_substitution_but_not_the_annotated_read() {
    for (spelling, expected) in [("T", "<v>"), ("1", "<v>"), ("yes", "x"), ("tRUE", "x")] {
        let document = with_annotation(annotated("Widget", json!("<v>")), "ignore", spelling);
        assert_eq!(fill(json!({"v": "x"}), &[document]).unwrap().documents[0]["data"], expected);
    }
    let ignored = with_annotation(annotated("Widget", json!("<v>")), "ignore", "true");
    let error = fill(json!({}), &[with_annotation(ignored, "path", "gone")]).err().unwrap();
    assert_says(&error, "annotation avp.kubernetes.io/path: no gone");
}

#[test]
fn an_empty_path_turns_keys_on_and_reads_nothing() {
    let document = with_annotation(annotated("Widget", json!("<v>")), "path", "");
    assert!(Templates::new(vec![document.clone()], &|_| false).wanted().is_empty());
    assert_says(&fill(json!({}), &[document]).err().unwrap(), "path is empty");
}

#[test]
fn an_annotation_that_is_no_string_hides_the_others() {
    let document = with_annotation(annotated("Widget", json!("<v>")), "kv-version", 1);
    let filled = fill(json!({"v": "x"}), &[document]).unwrap();
    assert_eq!(filled.documents[0]["data"], "<v>");
    assert_says(&filled.warnings[0].to_string(), "kv-version: it is not a string");
}

#[test]
fn remove_missing_covers_only_absent_keys_in_maps_of_secrets_and_config_maps() {
    let run = |kind, data| {
        let document = with_annotation(annotated(kind, data), "remove-missing", "true");
        fill(json!({"v": "x", "null": null}), &[document]).map(|f| f.documents[0]["data"].clone())
    };
    let data = json!({"a": "<v>", "b": "<v><no>", "c": "<null>", "d": "<path:app#no | nonsense>"});
    assert_eq!(run("ConfigMap", data.clone()), Ok(json!({"a": "x"})));
    assert_eq!(run("Secret", json!({"a": base64("<no>")})), Ok(json!({})));
    assert_says(&run("Widget", data).unwrap_err(), "only for a Secret or a ConfigMap");
    assert_says(&run("Secret", json!(["<no>"])).unwrap_err(), "data[0]");
    assert_says(&run("Secret", json!({"a": "<no><path:gone#v>"})).unwrap_err(), "no gone");
    assert_says(&run("Secret", json!({"a": "<no><v | nonsense>"})).unwrap_err(), "no modifier");
}

#[test]
fn what_was_inserted_is_reported_in_its_final_form() {
    let data = json!(["a<v | base64encode>", base64("b<v>")]);
    let filled = fill(json!({"v": "x"}), &[annotated("Secret", data)]).unwrap();
    assert_eq!(filled.inserted, [base64("x"), "x".into(), base64("bx")]);
}

#[test]
fn a_number_from_vault_is_text_as_it_was_written() {
    let secret = Secret::from([("v".into(), Stored::Number("1.50".into()))]);
    let documents = ["ConfigMap", "Widget"].map(|kind| annotated(kind, json!("<v>")));
    let filled = fill_from(secret, &documents).unwrap().documents;
    assert_eq!([&filled[0]["data"], &filled[1]["data"]], [&json!("1.50"), &json!(1.5)]);
}

#[test]
fn an_annotation_alone_does_not_make_a_holder() {
    let documents = [("Secret", "<v>"), ("Pod", "<v>"), ("Job", "plain")];
    let documents = documents.map(|(kind, text)| annotated(kind, json!(text)));
    let templates = Templates::new(documents.to_vec(), &|_| false);
    assert_eq!(templates.holders_besides(&["Secret".into()]), ["Pod x"]);
}
