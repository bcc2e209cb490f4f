//! The modifiers, but for the templates of `jsonPath`.

use super::*;

fn modified(modifiers: &str, value: impl Into<Value>) -> Result<(Value, String), String> {
    field("Widget", &format!("<v|{modifiers}>"), value.into())
}

#[test]
fn modifiers_run_from_left_to_right() {
    // From FIPS 180-2, appendix B.1.
    let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(modified(" base64decode |sha256sum ", "YWJj"), quietly(abc));
    assert_eq!(modified("base64decode | base64encode", "/wD+"), quietly("/wD+"));
    assert_eq!(modified("yamlParse | jsonPath {.a[1]}", "a: [b, c]"), quietly("c"));
    assert_eq!(modified("yamlParse", "a: yes"), quietly(json!({"a": true})));
    assert_eq!(modified("jsonParse", r#"[1, "a"]"#), quietly(json!([1, "a"])));
    assert_eq!(modified("indent 2", "a\nb\n"), quietly("a\n  b\n"));
    assert_eq!(modified("indent -2", "a\nb"), quietly("a\nb"));
}

#[test]
fn quirks_that_lose_text_warn() {
    for (modifiers, input, output, warning) in [
        ("indent 1", " a:\n  b\n\nc", "a:\n b\n c", "indent dropped"),
        ("base64decode", "YWJjZA", "abc", "the rest is lost"),
        ("jsonParse", "null", "<v|jsonParse>", "parsed to null"),
        ("jsonPath {.id}", r#"{"id": 12345678}"#, "1.2345678e+07", "with an exponent"),
    ] {
        let (value, warnings) = modified(modifiers, input).unwrap();
        assert_eq!(value, output);
        assert_says(&warnings, warning);
    }
}

#[test]
fn a_wrong_use_is_an_error_that_holds_no_value() {
    for (modifiers, expected) in [
        (" ", "a `|` has no modifier after it"),
        ("upper", r#"there is no modifier "upper""#),
        ("base64encode x", "base64encode takes no arguments"),
        ("indent", "indent takes one whole number"),
        ("indent two", "indent takes one whole number"),
        ("jsonPath", "jsonPath takes a template"),
        ("jsonParse", "not valid JSON"),
        ("jsonPath {.a}", "not valid JSON"),
        ("yamlParse", "not valid YAML"),
    ] {
        let error = modified(modifiers, "{\"hunter2").unwrap_err();
        assert_says(&error, expected);
        assert!(!error.contains("hunter2"), "{error}");
    }
    assert_says(
        &modified("sha256sum", 1).unwrap_err(),
        "needs a string, but the value is a number",
    );
}

#[test]
fn a_value_cannot_grow_without_limit() {
    assert_says(&modified("indent 9223372036854775807", "a\nb").unwrap_err(), "grew beyond");
    let growing = format!("indent 4000000{}", "|base64encode".repeat(100));
    assert_says(&modified(&growing, "a\nb").unwrap_err(), "grew beyond");
    let nested = format!("{}1{}", "[".repeat(40), "]".repeat(40));
    let doubling = format!("jsonPath {{{}}}", "[0,0]".repeat(40));
    assert_says(&modified(&doubling, nested).unwrap_err(), "too much");
    let ranges = format!("jsonPath {}", "{range @}".repeat(10_000));
    assert_says(&modified(&ranges, "1").unwrap_err(), "too many nested ranges");
}
