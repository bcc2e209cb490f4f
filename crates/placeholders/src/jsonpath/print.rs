//! Prints what a template selected.

use serde_json::Value;

use crate::Numbers;
use crate::report::Quirk;

/// A string as it is, and anything else much as in compact JSON.
pub fn text(value: &Value, numbers: Numbers, quirks: &mut Vec<Quirk>) -> Vec<u8> {
    match (value, value.as_f64()) {
        (Value::String(text), _) => text.clone(),
        (_, Some(number)) if numbers == Numbers::Floats => {
            let text = go_float(number);
            if text.contains('e') && !value.is_f64() && !quirks.contains(&Quirk::Exponent) {
                quirks.push(Quirk::Exponent);
            }
            text
        }
        (Value::Number(number), _) => number.to_string(),
        _ => outrigger_yaml::kube::to_json(value),
    }
    .into_bytes()
}

/// Go's `%v`: the shortest digits, with an exponent from a million up and below 0.0001.
fn go_float(number: f64) -> String {
    let scientific = format!("{number:e}");
    let parts = scientific.split_once('e');
    match parts.and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => {
            format!("{digits}e{exponent:+03}")
        }
        _ => number.to_string(),
    }
}
