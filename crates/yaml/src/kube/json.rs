//! JSON as Go's `encoding/json` spells and reads it.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::ErrorKind;
use crate::v3::float;

/// Compact JSON with sorted keys, byte for byte as Go prints it.
pub fn to_json(value: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, value);
    out
}

fn write_value(out: &mut String, value: &Value) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        Value::Number(number) => match number.as_f64() {
            Some(value) if number.is_f64() => out.push_str(&float::json(value)),
            _ => out.push_str(&number.to_string()),
        },
        Value::String(text) => write_string(out, text),
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                write_value(out, item);
            }
            out.push(']');
        }
        Value::Object(members) => {
            // Any crate in a build can turn on serde_json's `preserve_order`.
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by_key(|&(key, _)| key);
            out.push('{');
            for (index, (key, member)) in members.into_iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                write_string(out, key);
                out.push(':');
                write_value(out, member);
            }
            out.push('}');
        }
    }
}

pub(super) fn write_string(out: &mut String, text: &str) {
    out.push('"');
    write_escaped(out, text);
    out.push('"');
}

/// Go spells the U+FFFD for an invalid byte as an escape, unlike one that was there before.
pub(super) fn write_bytes(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for chunk in bytes.utf8_chunks() {
        write_escaped(out, chunk.valid());
        out.extend(chunk.invalid().iter().map(|_| "\\ufffd"));
    }
    out.push('"');
}

fn write_escaped(out: &mut String, text: &str) {
    let mut done = 0;
    for (at, character) in text.char_indices() {
        let short = match character {
            '"' | '\\' => Some(character),
            '\n' => Some('n'),
            '\r' => Some('r'),
            '\t' => Some('t'),
            '\u{8}' => Some('b'),
            '\u{C}' => Some('f'),
            '\0'..='\u{1F}' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => None,
            _ => continue,
        };
        out.push_str(&text[done..at]);
        done = at + character.len_utf8();
        match short {
            Some(letter) => out.extend(['\\', letter]),
            None => _ = write!(out, "\\u{:04x}", u32::from(character)),
        }
    }
    out.push_str(&text[done..]);
}

/// The value that `text` starts with, as written.
pub(super) fn first_value(text: &str) -> Result<&str, serde_json::Error> {
    // Go ends a number after a leading zero, and takes the next digit for another value.
    let zero = if text.starts_with('-') { "-0" } else { "0" };
    if text.strip_prefix(zero).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
        return Ok(zero);
    }
    <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(text)).map(RawValue::get)
}

/// How deeply valid JSON nests.
pub(super) fn depth(json: &str) -> usize {
    let (mut depth, mut deepest, mut in_string) = (0_usize, 0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !in_string => {
                depth += 1;
                deepest = deepest.max(depth);
            }
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}

/// Parses JSON whose depth has been checked. serde_json stops at 128 levels, so any above those
/// are peeled off one at a time.
pub(super) fn parse(json: &str) -> Result<Value, serde_json::Error> {
    if depth(json) < 128 {
        return serde_json::from_str(json);
    }
    if json.starts_with('[') {
        let mut items = Vec::new();
        for item in serde_json::from_str::<Vec<&RawValue>>(json)? {
            items.push(parse(item.get())?);
        }
        return Ok(Value::Array(items));
    }
    let mut members = serde_json::Map::new();
    for (key, member) in serde_json::from_str::<BTreeMap<String, &RawValue>>(json)? {
        members.insert(key, parse(member.get())?);
    }
    Ok(Value::Object(members))
}

/// serde_json's syntax errors quote no input, but end with a position of their own.
pub(super) fn fault(error: &serde_json::Error) -> ErrorKind {
    let message = error.to_string();
    ErrorKind::Json(message.split(" at line ").next().unwrap_or_default().to_owned())
}
