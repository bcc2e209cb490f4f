//! The ways in which Go spells a float.

use std::fmt::{Display, LowerExp};
use std::str::FromStr;

pub(super) trait Float: Copy + PartialEq + Display + LowerExp + FromStr {}
impl Float for f32 {}
impl Float for f64 {}

/// As `encoding/json`.
pub(super) fn json(value: f64) -> String {
    if value == 0.0 || (1e-6..1e21).contains(&value.abs()) {
        return decimal(value);
    }
    let (digits, exponent) = scientific(value);
    format!("{digits}e{exponent:+}")
}

/// As sigs.k8s.io/yaml, for a key.
pub(super) fn key(value: f32) -> String {
    match value {
        f32::INFINITY => ".inf".into(),
        f32::NEG_INFINITY => "-.inf".into(),
        _ if value.is_nan() => ".nan".into(),
        _ => general(value),
    }
}

/// As `strconv.FormatFloat(value, 'g', -1, _)`.
pub(super) fn general(value: impl Float) -> String {
    match scientific(value) {
        (_, -4..6) => decimal(value),
        (digits, exponent) => format!("{digits}e{exponent:+03}"),
    }
}

fn decimal(value: impl Float) -> String {
    ties_to_even(value, value.to_string(), |places| format!("{value:.places$}"))
}

fn scientific(value: impl Float) -> (String, i32) {
    let text = ties_to_even(value, format!("{value:e}"), |places| format!("{value:.places$e}"));
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or_default())
}

/// Between two shortest spellings that are equally near, Go takes the even one. Rust does so only
/// when it is given a precision.
fn ties_to_even<F: Float>(value: F, shortest: String, rounded: impl Fn(usize) -> String) -> String {
    let Some((_, fraction)) = shortest.split_once('.') else { return shortest };
    let even = rounded(fraction.bytes().take_while(u8::is_ascii_digit).count());
    if even.parse::<F>().is_ok_and(|read| read == value) { even } else { shortest }
}
