//! Values as YAML, laid out as sigs.k8s.io/yaml lays them out.

use std::fmt::Write;

use serde_json::{Map, Number, Value};

use super::{Scalar, json};
use crate::syntax::events::is_forbidden;
use crate::v3::float;

/// go-yaml writes a longer key after `?`; no parser finds one of over 1024 characters without it.
const MAX_SIMPLE_KEY: usize = 128;

/// One document, with sorted keys and list dashes level with the key above them.
///
/// Every string reads back as itself under YAML 1.1, YAML 1.2 and both versions of go-yaml, and
/// no line starts with `---`. Long lines are not folded.
pub fn to_yaml(value: &Value) -> String {
    let mut out = String::new();
    write_node(&mut out, value, 0);
    out
}

/// Writes a value where the line has reached, and ends the line. Further lines get `indent`.
fn write_node(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Array(items) if !items.is_empty() => {
            for item in items {
                pad(out, indent);
                out.push_str("- ");
                write_node(out, item, indent + 2);
            }
        }
        Value::Object(members) if !members.is_empty() => write_members(out, members, indent),
        // At the top level, parsers disagree on what a block's indentation counts from.
        Value::String(text) if suits_block(text) && (indent > 0 || !needs_indent_hint(text)) => {
            write_block(out, text, indent.max(2));
        }
        _ => {
            match value {
                Value::String(text) => write_inline(out, text),
                Value::Number(number) => write_number(out, number),
                _ => out.push_str(&json::to_json(value)),
            }
            out.push('\n');
        }
    }
}

fn write_members(out: &mut String, members: &Map<String, Value>, indent: usize) {
    let mut members: Vec<_> = members.iter().collect();
    members.sort_by_cached_key(|&(key, _)| (natural_order(key), key));
    for (key, value) in members {
        pad(out, indent);
        if key.len() > MAX_SIMPLE_KEY {
            out.push_str("? ");
            write_inline(out, key);
            out.push('\n');
            pad(out, indent);
            out.push_str(": ");
            write_node(out, value, indent + 2);
            continue;
        }
        write_inline(out, key);
        let (gap, inner) = match value {
            Value::Array(items) if !items.is_empty() => (":\n", indent),
            Value::Object(members) if !members.is_empty() => (":\n", indent + 2),
            _ => (": ", indent + 2),
        };
        out.push_str(gap);
        write_node(out, value, inner);
    }
}

/// go-yaml's order of keys: signs, then numbers by value, then letters.
fn natural_order(key: &str) -> Vec<(bool, u128, usize, char)> {
    let mut parts = Vec::new();
    let mut rest = key;
    while let Some(first) = rest.chars().next() {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let number = if digits == 0 { 0 } else { rest[..digits].parse().unwrap_or(u128::MAX) };
        parts.push((first.is_alphabetic(), number, digits, first));
        rest = &rest[digits.max(first.len_utf8())..];
    }
    parts
}

/// Indents a line that has just begun.
fn pad(out: &mut String, indent: usize) {
    if out.ends_with('\n') {
        out.extend(std::iter::repeat_n(' ', indent));
    }
}

fn write_number(out: &mut String, number: &Number) {
    match number.as_f64() {
        // Go goes by way of JSON, where a whole float has become an integer.
        Some(value) if number.is_f64() && (value.fract() != 0.0 || value.abs() >= 9e18) => {
            out.push_str(&float::general(value));
        }
        Some(value) if number.is_f64() => out.push_str(&float::json(value)),
        _ => _ = write!(out, "{number}"),
    }
}

fn needs_escape(character: char) -> bool {
    is_forbidden(character)
        || matches!(character, '\t' | '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' | '\u{FEFF}')
}

fn suits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.contains(|c| c != '\n' && needs_escape(c))
        && !text.contains(" \n")
        && !text.ends_with(' ')
        // A sidecar cuts the output's last newline, which would shorten a `|+` block at the end.
        && !text.ends_with("\n\n")
        && text != "\n"
}

fn needs_indent_hint(text: &str) -> bool {
    text.starts_with([' ', '\n'])
}

fn write_block(out: &mut String, text: &str, indent: usize) {
    out.push_str(if needs_indent_hint(text) { "|2" } else { "|" });
    out.push_str(if text.ends_with('\n') { "\n" } else { "-\n" });
    for line in text.lines() {
        if !line.is_empty() {
            pad(out, indent);
            out.push_str(line);
        }
        out.push('\n');
    }
}

fn write_inline(out: &mut String, text: &str) {
    if text.contains(needs_escape) || may_have_a_type(text) {
        write_double_quoted(out, text);
    } else if looks_like_syntax(text) {
        _ = write!(out, "'{}'", text.replace('\'', "''"));
    } else {
        out.push_str(text);
    }
}

/// Whether any dialect may read this, unquoted, as something other than a string.
fn may_have_a_type(text: &str) -> bool {
    if !matches!(Scalar::plain(text), Scalar::String(_)) || matches!(text, "<<" | "=") {
        return true;
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let made_of =
        |text: &str, extra: &str| text.chars().all(|c| c.is_ascii_digit() || extra.contains(c));
    let is_date = matches!(text.as_bytes(), [b'0'..=b'9', _, _, _, b'-', b'0'..=b'9', ..])
        && made_of(text, "-:.,+ TtZ");
    // These cover what go-yaml leaves a string: base 60, and numbers beyond 64 bits.
    let is_number = match unsigned.as_bytes() {
        [b'0', b'x' | b'o' | b'b', _, ..] => made_of(&unsigned[2..], "_abcdefABCDEF"),
        [b'0'..=b'9' | b'.', ..] => {
            unsigned.matches('.').count() < 2 && made_of(unsigned, "_:.")
                || unsigned.replace('_', "").parse::<f64>().is_ok()
        }
        _ => false,
    };
    is_date || is_number && text != "."
}

fn looks_like_syntax(text: &str) -> bool {
    text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."].iter().any(|opening| text.starts_with(opening))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
}

fn write_double_quoted(out: &mut String, text: &str) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if needs_escape(character) => _ = write!(out, "\\u{:04X}", u32::from(character)),
            _ => out.push(character),
        }
    }
    out.push('"');
}
