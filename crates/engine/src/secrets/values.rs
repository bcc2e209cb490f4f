//! The secret values that one request has seen, so that none of them is shown.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::Regex;
use zeroize::Zeroizing;

use crate::sync::Locked;

const REDACTED: &str = "[redacted]";
/// Tools cut what they quote, go-yaml to seven bytes, so any run this long of a value counts as the value.
const FRAGMENT: usize = 6;

/// Go prints a `[]byte` as `[112 119]` or `{0x70, 0x77}`.
static BYTE_LIST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[[0-9]{1,3}( [0-9]{1,3})+\]|0x[0-9a-f]{1,2}(, 0x[0-9a-f]{1,2})+")
        .expect("a valid pattern")
});

/// Every value that was decrypted or read from a store for one request.
#[derive(Default)]
pub struct SecretValues(Mutex<Vec<Zeroizing<Vec<u8>>>>);

impl SecretValues {
    /// Notes a value.
    pub fn add(&self, value: impl AsRef<[u8]>) {
        let value = value.as_ref();
        if !value.is_empty() {
            self.0.locked().push(Zeroizing::new(value.to_vec()));
        }
    }

    /// Whether no value has been noted.
    pub fn is_empty(&self) -> bool {
        self.0.locked().is_empty()
    }

    /// Shows each value to `visit`, which must not use this record itself.
    pub fn for_each(&self, mut visit: impl FnMut(&[u8])) {
        self.0.locked().iter().for_each(|value| visit(value));
    }

    /// `text` without any value: whole or cut short, plain, escaped, or encoded in base64 once more or once less.
    pub fn scrub(&self, text: &str) -> String {
        if self.is_empty() {
            return text.to_owned();
        }
        let text = BYTE_LIST.replace_all(text, REDACTED);
        let mut marks = Marks::over(text.as_bytes());
        self.for_each(|value| spellings(value).iter().for_each(|spelling| marks.mark(spelling)));
        let mut scrubbed = String::new();
        let mut hiding = false;
        for (at, c) in text.char_indices() {
            let hidden = marks.hidden[at..at + c.len_utf8()].contains(&true);
            match (hidden, hiding) {
                (true, false) => scrubbed.push_str(REDACTED),
                (false, _) => scrubbed.push(c),
                (true, true) => {}
            }
            hiding = hidden;
        }
        scrubbed
    }
}

fn spellings(value: &[u8]) -> Vec<Zeroizing<Vec<u8>>> {
    let mut spellings = vec![
        value.to_vec(),
        value.trim_ascii().to_vec(),
        STANDARD_NO_PAD.encode(value).into_bytes(),
    ];
    // Inside a longer encoded text the value may start at any of three alignments.
    let shifted = (1..3)
        .filter_map(|skipped| value.get(skipped..))
        .map(|rest| STANDARD_NO_PAD.encode(rest).into_bytes());
    spellings.extend(shifted.filter(|encoded| encoded.len() >= FRAGMENT));
    if let Ok(text) = std::str::from_utf8(value) {
        let quoted = outrigger_yaml::kube::to_json(&text.into());
        spellings.extend([
            quoted.trim_matches('"').into(),
            text.escape_debug().to_string().into(),
            text.replace('\'', "''").into(),
        ]);
        spellings.extend(
            STANDARD_NO_PAD
                .decode(text.trim_end_matches('='))
                .ok()
                .filter(|decoded| str::from_utf8(decoded).is_ok()),
        );
    }
    spellings.dedup();
    spellings.into_iter().filter(|spelling| !spelling.is_empty()).map(Zeroizing::new).collect()
}

struct Marks<'a> {
    text: &'a [u8],
    /// Where each fragment of the text occurs; the text is short, and the values may be long.
    fragments: HashMap<&'a [u8], Vec<usize>>,
    hidden: Vec<bool>,
}

impl<'a> Marks<'a> {
    fn over(text: &'a [u8]) -> Self {
        let mut fragments: HashMap<&[u8], Vec<usize>> = HashMap::new();
        for (at, fragment) in text.windows(FRAGMENT).enumerate() {
            fragments.entry(fragment).or_default().push(at);
        }
        Self { text, fragments, hidden: vec![false; text.len()] }
    }

    fn mark(&mut self, value: &[u8]) {
        for fragment in value.windows(FRAGMENT).filter(|fragment| !fragment.trim_ascii().is_empty())
        {
            for at in self.fragments.remove(fragment).unwrap_or_default() {
                self.hidden[at..at + FRAGMENT].fill(true);
            }
        }
        // A short value is hidden only as a word of its own, or `1` would eat every number.
        if value.len() < FRAGMENT {
            let in_word = |at: Option<usize>| {
                at.and_then(|at| self.text.get(at)).is_some_and(u8::is_ascii_alphanumeric)
            };
            for at in memchr::memmem::find_iter(self.text, value) {
                if !in_word(at.checked_sub(1)) && !in_word(Some(at + value.len())) {
                    self.hidden[at..at + value.len()].fill(true);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubbed(value: &str, text: &str) -> String {
        let values = SecretValues::default();
        values.add(value);
        values.scrub(text)
    }

    #[test]
    fn a_value_is_hidden_however_a_tool_spells_it() {
        assert_eq!(
            scrubbed("hunter2-hunter3", "cannot unmarshal `hunter2...`"),
            "cannot unmarshal `[redacted]...`"
        );
        assert_eq!(scrubbed("a\"b<c", r#"got "a\"b\u003cc""#), r#"got "[redacted]""#);
        assert_eq!(scrubbed("hunter2", "data: aHVudGVyMg=="), "data: [redacted]==");
        assert_eq!(scrubbed("aHVudGVyMg==", "bad value hunter2"), "bad value [redacted]");
        assert_eq!(scrubbed("hunter2", "invalid bytes [104 117 110]"), "invalid bytes [redacted]");
    }

    #[test]
    fn a_short_value_is_hidden_only_as_a_word() {
        assert_eq!(scrubbed("42", "line 142: got 42"), "line 142: got [redacted]");
    }
}
