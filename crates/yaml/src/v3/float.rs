//! Go's three spellings of a finite float, each with the fewest digits that read back the same.

/// `strconv.FormatFloat(value, 'f', -1, 64)`: never an exponent.
pub fn decimal(value: f64) -> String {
    let (mantissa, exponent) = shortest(value.abs());
    let sign = if value.is_sign_negative() { "-" } else { "" };
    let digits = mantissa.replace('.', "");
    let Ok(before_point) = usize::try_from(exponent).map(|exponent| exponent + 1) else {
        return format!("{sign}0.{}{digits}", "0".repeat(exponent.unsigned_abs() as usize - 1));
    };
    match digits.split_at_checked(before_point) {
        Some((whole, fraction)) if !fraction.is_empty() => format!("{sign}{whole}.{fraction}"),
        _ => format!("{sign}{digits:0<before_point$}"),
    }
}

/// `strconv.FormatFloat(value, 'g', -1, 64)`, which YAML uses.
pub fn general(value: f64) -> String {
    match shortest(value) {
        (_, -4..6) => decimal(value),
        (mantissa, exponent) => format!("{mantissa}e{exponent:+03}"),
    }
}

/// As `encoding/json` writes it.
pub fn json(value: f64) -> String {
    match shortest(value) {
        (_, -6..21) => decimal(value),
        (mantissa, exponent) => format!("{mantissa}e{exponent:+}"),
    }
}

fn shortest(value: f64) -> (String, i32) {
    let text = format!("{value:e}");
    // Between two equally near spellings Go takes the even one. Rust does so only at a given precision.
    let decimals = text
        .bytes()
        .take_while(|c| *c != b'e')
        .filter(u8::is_ascii_digit)
        .count()
        .saturating_sub(1);
    let even = format!("{value:.decimals$e}");
    let text = if even.parse() == Ok(value) { even } else { text };
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}
