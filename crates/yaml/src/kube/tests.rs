//! What the stock sidecar cannot show: lines, dropped text and limits. Values are compared with it
//! in the binary's `output` tests.

use serde_json::json;

use super::*;
use crate::{Error, ErrorKind, Limits, syntax};

fn read(output: &str) -> Split {
    split(output.as_bytes(), &Limits::default()).unwrap()
}

fn fault(output: &str) -> Error {
    split(output.as_bytes(), &Limits::default()).unwrap_err()
}

#[test]
fn lines_count_in_the_whole_output() {
    let lines = |output| read(output).manifests.iter().map(|m| m.line).collect::<Vec<_>>();
    assert_eq!(lines("---\n# c\na: 1\r\n---\n---\n\nb: 2\n"), [3, 7]);
    assert_eq!(lines("\n{\n}\n\n{} null {}"), [2, 5, 5]);
    assert_eq!(lines("{\n}\n---\na: 1"), [1, 4]);
    for (output, line) in [
        ("a: 1\n---\nb: 1\n c: 2\n", 4),
        ("a: 1\n\n--- x\n", 3),
        ("a: 1\n---\nb:\n  c: .inf\n", 4),
        ("{}\n{}\n{\n\"a\" 1}", 4),
        ("{}\n---\na: 1\nb: *x\n", 4),
    ] {
        assert_eq!(fault(output).line(), line, "{output:?}");
    }
}

#[test]
fn text_that_go_loses_is_reported() {
    let lost = |output| read(output).dropped.iter().map(|d| d.line).collect::<Vec<_>>();
    assert_eq!(lost("z: 0\n---\na: 1\n...\n\n# c\nb: 2\n"), [7]);
    assert_eq!(lost("  a: 1\nb: 2\n"), [2]);
    assert_eq!(lost("{a: 1}\n{b: 2}\n"), [2]);
    assert_eq!(lost("[1] [2]"), [1]);
    assert_eq!(lost("a: 1\r---\rb: 2"), [3]);
    assert_eq!(lost("apiVersion: v1\nkind: A\napiVersion: v1\nkind: B\n"), [3]);
}

#[test]
fn markers_comments_and_ordinary_duplicates_are_no_loss() {
    for output in [
        "a: 1\n... # end\n# c\n...\n---\nb: 2",
        "a: 1\n...\n%YAML 1.1\n---\nb: 2",
        "{a: 1} # c\n\n",
        "kind: A\nlabels: {a: 1, a: 2}\nkind: A",
        "base: &b {apiVersion: v1, kind: A}\n<<: *b\napiVersion: v2\nkind: B",
    ] {
        assert_eq!(read(output).dropped, [], "{output:?}");
    }
}

#[test]
fn nothing_quotes_the_input() {
    for output in [
        "a: *hunter2",
        "a: &hunter2 [*hunter2]",
        "a: !!int hunter2",
        "a: !!binary hunter2",
        "a: !hunter2!x 1",
        "--- hunter2",
        "{{ hunter2 }}: 1",
        "<<: hunter2",
        "{} {} hunter2",
        "a: hunter2: b",
    ] {
        let error = fault(output);
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
        assert!(error.to_string().lines().last().unwrap().starts_with("hint: "));
    }
    assert!(!format!("{:?}", read("a: hunter2")).contains("hunter2"));
}

#[test]
fn invalid_bytes_in_json_are_replaced_one_by_one() {
    let found = split(b"{\"a\":\"\xE2\x82\"}\n---\nb: 1\n", &Limits::default()).unwrap();
    let texts: Vec<_> = found.manifests.iter().map(|manifest| manifest.json.as_str()).collect();
    assert_eq!(texts, ["{\"a\":\"\u{FFFD}\u{FFFD}\"}", "{\"b\":1}"]);
}

#[test]
fn an_alias_bomb_names_its_flag() {
    let mut bomb = "a0: &a0 lol\n".to_owned();
    for level in 1..30 {
        bomb += &format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
    }
    let error = fault(&bomb);
    assert!(matches!(error.kind(), ErrorKind::TooManyAliasBytes { .. }));
    assert!(error.to_string().contains("--max-alias-bytes"));
}

#[test]
fn documents_share_one_allowance_for_aliases() {
    let limits = Limits { max_alias_bytes: 25, ..Limits::default() };
    let repeated = |times| "[&a 12345678, *a]\n---\n".repeat(times);
    assert!(split(repeated(3).as_bytes(), &limits).is_ok());
    assert_eq!(split(repeated(4).as_bytes(), &limits).unwrap_err().line(), 7);
}

#[test]
fn deep_nesting_names_its_flag() {
    for output in
        ["[".repeat(100_000), "- ".repeat(100_000), "{\"a\":".repeat(501) + "1" + &"}".repeat(501)]
    {
        assert!(fault(&output).to_string().contains("--max-nesting"));
    }
}

#[test]
fn the_deepest_document_fits_a_two_mebibyte_stack() {
    let walk = || {
        let limits = Limits { max_depth: usize::MAX, ..Limits::default() };
        let nested = |depth| "{\"a\":[".repeat(depth / 2) + &"]}".repeat(depth / 2);
        let text = nested(Limits::DEPTH_CEILING);
        let found = values(text.as_bytes(), &limits).unwrap().remove(0);
        assert_eq!(to_json(&found), text);
        assert_eq!(value(to_yaml(&found).as_bytes(), &limits).unwrap(), found);
        assert_eq!(syntax::parse(&text, &limits).unwrap().len(), 1);
        assert!(syntax::parse(&nested(Limits::DEPTH_CEILING + 2), &limits).is_err());
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(walk).unwrap().join().unwrap();
}

#[test]
fn a_file_is_its_first_document() {
    let first = |text: &str| value(text.as_bytes(), &Limits::default()).unwrap();
    assert_eq!(first("%YAML 1.1\n--- {a: 1.0}\n---\nb: 2"), json!({"a": 1}));
    assert_eq!(first("a: |\n  no final newline"), json!({"a": "no final newline"}));
    assert_eq!(first("# nothing"), json!(null));
}

#[test]
fn strings_that_only_other_dialects_give_a_type_are_quoted() {
    for text in ["1:30", "=", "<<", "12e4567", "0xFFFFFFFFFFFFFFFFF", "2001-12-14 21:59:43.10 -5"] {
        assert_eq!(to_yaml(&json!(text)), format!("\"{text}\"\n"));
    }
}
