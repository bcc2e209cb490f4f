//! JSON with its order and duplicate keys kept, printed as Go prints it.

use std::fmt;

use outrigger_yaml::v3::{Scalar, float};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::Error;
use crate::tree::{Branch, Entry, Value, canonical};

/// Like SOPS, ignores whatever follows the object.
pub fn read(bytes: &[u8]) -> Result<Branch, Error> {
    match Value::deserialize(&mut serde_json::Deserializer::from_slice(bytes)) {
        Ok(Value::Map(entries)) => Ok(entries),
        Ok(_) => Err(Error::malformed("it is not a JSON object")),
        Err(error) => Err(Error::malformed(format!("it is not valid JSON: {error}"))),
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Scalar(Scalar::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Scalar(Scalar::Bool(value)))
    }

    // sops 3.13.2 keeps integers exact. Older ones round them before they write the file, so both agree.
    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Scalar(Scalar::Int(value)))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(Value::Scalar(i64::try_from(value).map_or(Scalar::Float(value as f64), Scalar::Int)))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(Value::Scalar(Scalar::Float(value)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(Value::text(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| access.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = access.next_entry()? {
            entries.push(Entry::Pair(key, value));
        }
        Ok(Value::Map(entries))
    }
}

pub fn print(document: &Branch) -> Result<Vec<u8>, Error> {
    let mut out = String::new();
    object(document, 0, &mut out)?;
    out.push('\n');
    Ok(out.into_bytes())
}

fn object(entries: &Branch, depth: usize, out: &mut String) -> Result<(), Error> {
    let members = entries.iter().filter_map(|entry| match entry {
        Entry::Pair(key, value) => Some((Some(key.as_str()), value)),
        Entry::Comment(_) => None,
    });
    collection(['{', '}'], members, depth, out)
}

fn collection<'a>(
    [open, close]: [char; 2],
    members: impl Iterator<Item = (Option<&'a str>, &'a Value)>,
    depth: usize,
    out: &mut String,
) -> Result<(), Error> {
    let new_line = |depth, out: &mut String| {
        out.extend(std::iter::once('\n').chain(std::iter::repeat_n('\t', depth)))
    };
    out.push(open);
    let mut is_empty = true;
    for (key, member) in members.filter(|(_, member)| !matches!(member, Value::Comment(_))) {
        if !std::mem::take(&mut is_empty) {
            out.push(',');
        }
        new_line(depth + 1, out);
        if let Some(key) = key {
            string(key.as_bytes(), out);
            out.push_str(": ");
        }
        value(member, depth + 1, out)?;
    }
    if !is_empty {
        new_line(depth, out);
    }
    out.push(close);
    Ok(())
}

fn value(value: &Value, depth: usize, out: &mut String) -> Result<(), Error> {
    match value {
        Value::Map(entries) => object(entries, depth, out)?,
        Value::List(items) => {
            collection(['[', ']'], items.iter().map(|item| (None, item)), depth, out)?
        }
        Value::Comment(_) | Value::Scalar(Scalar::Null) => out.push_str("null"),
        Value::Scalar(Scalar::Bool(value)) => out.push_str(&value.to_string()),
        Value::Scalar(Scalar::Int(number)) => out.push_str(&number.to_string()),
        Value::Scalar(Scalar::Float(number)) if number.is_finite() => {
            out.push_str(&float::json(*number))
        }
        Value::Scalar(Scalar::Float(_)) => {
            return Err(Error::malformed("it holds a number that JSON cannot spell"));
        }
        Value::Scalar(text) => string(&canonical(text), out),
    }
    Ok(())
}

fn string(text: &[u8], out: &mut String) {
    out.push('"');
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '"' | '\\' => out.extend(['\\', c]),
                '\x08' => out.push_str("\\b"),
                '\x0C' => out.push_str("\\f"),
                '\n' => out.push_str("\\n"),
                '\r' => out.push_str("\\r"),
                '\t' => out.push_str("\\t"),
                ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                    out.push_str(&format!("\\u{:04x}", u32::from(c)))
                }
                _ => out.push(c),
            }
        }
        out.extend(chunk.invalid().iter().map(|_| "\\ufffd"));
    }
    out.push('"');
}
