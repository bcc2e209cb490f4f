//! Which type a scalar has. The rules are neither those of YAML 1.1 nor those of 1.2.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Timestamp;

/// A typed scalar. It has no `Debug`, since it may be a secret.
#[derive(Clone, PartialEq)]
pub enum Scalar {
    /// `null`, `~` or nothing.
    Null,
    /// `true` or `false`; `yes` and `on` are text.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// An integer above the range of [`Scalar::Int`].
    Uint(u64),
    /// A floating-point number.
    Float(f64),
    /// A date or a time.
    Time(Timestamp),
    /// A Go string, which need not be UTF-8.
    Text(Vec<u8>),
}

impl Scalar {
    /// The value of an untagged plain scalar.
    pub(super) fn of_plain(text: &str) -> Self {
        not_text(text).unwrap_or_else(|| Self::Text(text.into()))
    }

    /// The value of a scalar tagged `!!name`, or `None` if the text does not fit the tag.
    pub(super) fn of_tagged(name: &str, text: &str) -> Option<Self> {
        match (name, Self::of_plain(text)) {
            ("null", value @ Self::Null)
            | ("bool", value @ Self::Bool(_))
            | ("int", value @ (Self::Int(_) | Self::Uint(_)))
            | ("float", value @ Self::Float(_))
            | ("timestamp", value @ Self::Time(_)) => Some(value),
            ("float", Self::Int(number)) => Some(Self::Float(number as f64)),
            ("null" | "bool" | "int" | "float" | "timestamp", _) => None,
            ("binary", _) => STANDARD.decode(text.replace(['\r', '\n'], "")).ok().map(Self::Text),
            _ => Some(Self::Text(text.into())),
        }
    }
}

/// Whether go-yaml quotes `text` so that neither it nor a YAML 1.1 reader takes it for another type.
pub(super) fn looks_typed(text: &str) -> bool {
    const OLD_BOOLS: [&str; 16] = [
        "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "n", "N", "no", "No", "NO", "off", "Off",
        "OFF",
    ];
    not_text(text).is_some() || OLD_BOOLS.contains(&text) || is_base_60(text)
}

fn not_text(text: &str) -> Option<Scalar> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Scalar::Null,
        "true" | "True" | "TRUE" => Scalar::Bool(true),
        "false" | "False" | "FALSE" => Scalar::Bool(false),
        ".nan" | ".NaN" | ".NAN" => Scalar::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Scalar::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Scalar::Float(f64::NEG_INFINITY),
        _ if text.starts_with('.') => {
            let is_digit = |c: char| c.is_ascii_digit();
            let mut pairs = text.split('_').zip(text.split('_').skip(1));
            let between_digits =
                pairs.all(|(left, right)| left.ends_with(is_digit) && right.starts_with(is_digit));
            float(&text.replace('_', "")).filter(|_| between_digits)?
        }
        _ if text.starts_with(|c| matches!(c, '+' | '-' | '0'..='9')) => {
            let bare = text.replace('_', "");
            Timestamp::parse(text)
                .map(Scalar::Time)
                .or_else(|| integer(&bare))
                .or_else(|| float(&bare))?
        }
        _ => return None,
    })
}

fn integer(text: &str) -> Option<Scalar> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let has_sign = unsigned.len() < text.len();
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    // go-yaml parses again what follows `0b` or `0o`, and so takes a sign there.
    let has_inner_sign = digits.starts_with(['+', '-']);
    if has_inner_sign && !text.starts_with("0b") && !text.starts_with("0o") {
        return None;
    }
    let number = i128::from_str_radix(digits, radix).ok()?;
    let number = if text.starts_with('-') { -number } else { number };
    let large =
        || u64::try_from(number).ok().filter(|_| !has_sign && !has_inner_sign).map(Scalar::Uint);
    i64::try_from(number).ok().map(Scalar::Int).or_else(large)
}

fn float(text: &str) -> Option<Scalar> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).map(Scalar::Float)
}

/// YAML 1.1's `190:20:30.15`.
fn is_base_60(text: &str) -> bool {
    let is_number = |part: &str| part.bytes().all(|c| c.is_ascii_digit() || c == b'_');
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    whole.split_once(':').is_some_and(|(first, rest)| {
        first.starts_with(|c: char| c.is_ascii_digit())
            && is_number(first)
            && is_number(fraction)
            && rest
                .split(':')
                .all(|part| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
    })
}
