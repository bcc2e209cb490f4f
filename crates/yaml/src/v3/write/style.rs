//! How one scalar is spelled.

use std::borrow::Cow;
use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::v3::scalar::looks_typed;
use crate::v3::{Scalar, is_break};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
}

pub struct Spelling<'a> {
    pub tag: &'static str,
    pub text: Cow<'a, str>,
    pub style: Style,
}

impl<'a> Spelling<'a> {
    pub fn of(scalar: &'a Scalar) -> Self {
        let text = match scalar {
            Scalar::Null => "null".to_owned(),
            Scalar::Bool(value) => value.to_string(),
            Scalar::Int(value) => value.to_string(),
            Scalar::Uint(value) => value.to_string(),
            Scalar::Float(value) if value.is_nan() => ".nan".to_owned(),
            Scalar::Float(f64::INFINITY) => ".inf".to_owned(),
            Scalar::Float(f64::NEG_INFINITY) => "-.inf".to_owned(),
            Scalar::Float(value) => crate::v3::float::general(*value),
            Scalar::Time(value) => value.to_string(),
            Scalar::Text(bytes) => {
                return match str::from_utf8(bytes) {
                    Ok("<<") => Self { tag: "!!merge", text: "<<".into(), style: Style::Plain },
                    Ok(text) => Self { tag: "", text: text.into(), style: style_of(text) },
                    Err(_) => Self::binary(bytes),
                };
            }
        };
        Self { tag: "", text: text.into(), style: Style::Plain }
    }

    fn binary(bytes: &[u8]) -> Self {
        const LINE: usize = 70;
        let encoded = STANDARD.encode(bytes);
        if encoded.len() < LINE {
            return Self { tag: "!!binary", text: encoded.into(), style: Style::Plain };
        }
        let lines =
            encoded.as_bytes().chunks(LINE).map(|line| String::from_utf8_lossy(line) + "\n");
        Self { tag: "!!binary", text: lines.collect::<String>().into(), style: Style::Literal }
    }

    /// Whether, as a key, it can do without `? `.
    pub fn is_simple_key(&self) -> bool {
        !self.text.contains(is_break) && self.tag.len() + self.text.len() <= 128
    }
}

fn style_of(text: &str) -> Style {
    let pairs = || text.chars().zip(text.chars().skip(1));
    let needs_escapes = text.contains(|c| c != '\t' && !is_printable(c))
        || pairs().any(|(first, second)| first == ' ' && is_break(second));
    if text.contains('\n') {
        return if needs_escapes || text.ends_with(' ') {
            Style::DoubleQuoted
        } else {
            Style::Literal
        };
    }
    if needs_escapes
        || looks_typed(text)
        || text.contains('\t')
        || pairs().any(|(first, second)| is_break(first) && second == ' ')
    {
        return Style::DoubleQuoted;
    }
    let reads_as_syntax = text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
        || text.contains(is_break);
    if reads_as_syntax { Style::SingleQuoted } else { Style::Plain }
}

/// go-yaml leaves out everything past the first plane, so emoji are escaped.
fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{A0}'..='\u{FFFD}') && c != '\u{FEFF}'
}

pub fn double_quoted(text: &str) -> String {
    // go-yaml looks for a byte order mark at the start of the text, whichever character it is at.
    let escape_all = text.starts_with('\u{FEFF}');
    let mut out = String::from('"');
    for c in text.chars() {
        if !escape_all && is_printable(c) && !is_break(c) && !matches!(c, '"' | '\\') {
            out.push(c);
            continue;
        }
        out.push('\\');
        let named = "\0\x07\x08\t\n\x0B\x0C\r\x1B\"\\\u{85}\u{A0}\u{2028}\u{2029}"
            .chars()
            .zip("0abtnvfre\"\\N_LP".chars());
        // Writing to a `String` cannot fail.
        let _ = match (named.into_iter().find(|(raw, _)| *raw == c), u32::from(c)) {
            (Some((_, name)), _) => out.write_char(name),
            (None, code @ ..=0xFF) => write!(out, "x{code:02X}"),
            (None, code @ ..=0xFFFF) => write!(out, "u{code:04X}"),
            (None, code) => write!(out, "U{code:08X}"),
        };
    }
    out.push('"');
    out
}
