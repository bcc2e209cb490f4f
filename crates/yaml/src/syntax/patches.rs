//! Edits that take libyaml-safer past text that go-yaml accepts.
//!
//! The two differ on `"\'"`, on `[a:, b]`, on tags that hold `,`, `[` or `]`, and on a byte order
//! mark past the start. Only a parser can tell whether such text lies in a scalar or a comment,
//! where it means nothing. So the troublesome character is swapped for a mask that is harmless
//! there, and scalars are restored afterwards.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use super::Style;

/// What the parser has tripped on, with its offset in the text.
#[derive(Clone, Copy)]
pub(super) enum Repair {
    EscapedQuotes,
    Colon(usize),
    Tag(usize),
}

pub(super) struct Patches<'a> {
    text: &'a str,
    /// Stand-ins for `\`, `:`, `!`, a byte order mark and `/`.
    masks: Option<[String; 5]>,
    /// What replaces the character at each offset.
    edits: BTreeMap<usize, String>,
    /// Pairs of offsets that correspond: in the patched text, and in the original.
    landmarks: Vec<(usize, usize)>,
}

const BACKSLASH: usize = 0;
const COLON: usize = 1;
const BANG: usize = 2;
const INNER_BOM: usize = 3;
const SLASH: usize = 4;
const BOM: &str = "\u{FEFF}";

/// Real text needs a handful; this bounds the memory that other text can claim.
const MAX_EDITS: usize = 100_000;

impl<'a> Patches<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut patches = Self { text, masks: None, edits: BTreeMap::new(), landmarks: Vec::new() };
        // libyaml-safer panics on a tag before a comma. The mask for `!` cannot start a token, so
        // where it hides a real tag the parser stops with an error, which leads to a repair.
        let mut end = 0;
        for at in memchr::memchr_iter(b'!', text.as_bytes()) {
            if at >= end {
                end = tag_end(text, at, is_tag_char);
            }
            let is_verbatim = text[at..].starts_with("!<");
            if text[end..].starts_with(',')
                || is_verbatim && text[tag_end(text, at + 2, is_go_tag_char)..].starts_with(">,")
            {
                patches.mask(at, BANG);
            }
        }
        // libyaml skips one at the start of any line; to go-yaml it is text.
        for at in memchr::memmem::find_iter(text.as_bytes(), BOM).filter(|&at| at > 0) {
            patches.mask(at, INNER_BOM);
        }
        patches.survey();
        patches
    }

    /// The text for the parser.
    pub fn apply(&self) -> Cow<'a, str> {
        let mut done = self.start();
        if self.edits.is_empty() {
            return Cow::Borrowed(&self.text[done..]);
        }
        let mut patched = String::with_capacity(self.text.len());
        for (&at, replacement) in &self.edits {
            patched.push_str(&self.text[done..at]);
            patched.push_str(replacement);
            done = self.text.ceil_char_boundary(at + 1);
        }
        Cow::Owned(patched + &self.text[done..])
    }

    /// The offset in the original text of one in the patched text.
    pub fn original(&self, offset: usize) -> usize {
        let passed = self.landmarks.partition_point(|&(patched, _)| patched <= offset);
        let (patched, original) = self.landmarks[..passed].last().copied().unwrap_or_default();
        original + (offset - patched)
    }

    /// Takes the masks out of a scalar.
    pub fn restore(&self, value: String, style: Style) -> String {
        match &self.masks {
            Some(masks) if !value.is_ascii() => value
                .replace(&masks[BACKSLASH], if style == Style::DoubleQuoted { "" } else { "\\" })
                .replace(&masks[COLON], ":")
                .replace(&masks[BANG], "!")
                .replace(&masks[INNER_BOM], BOM)
                .replace(&masks[SLASH], "/"),
            _ => value,
        }
    }

    /// Returns whether anything changed, so that another reading is worth while.
    pub fn repair(&mut self, repair: Repair) -> bool {
        let before = self.edits.clone();
        match repair {
            Repair::EscapedQuotes => {
                escapes(self.text, "\\'").for_each(|at| self.mask(at, BACKSLASH))
            }
            Repair::Colon(at) => self.mask_colons(at),
            Repair::Tag(at) => self.escape_tag(at),
        }
        self.survey();
        self.edits != before
    }

    /// Makes `\/` an unknown escape between double quotes, and leaves it harmless elsewhere.
    pub fn spoil_escaped_slashes(&mut self) {
        escapes(self.text, "\\/").for_each(|at| self.mask(at + 1, SLASH));
        self.survey();
    }

    /// Masks the colon at `refused`, and every other that surely ends a plain word.
    fn mask_colons(&mut self, refused: usize) {
        let text = self.text;
        let (mut in_word, mut plain) = (false, true);
        for (at, byte) in text.bytes().enumerate() {
            let closes = || text[at + 1..].starts_with([',', ']', '}']);
            match byte {
                b':' if at == refused || in_word && plain && closes() => self.mask(at, COLON),
                b' ' | b'\t' | b'\r' | b'\n' => (in_word, plain) = (false, true),
                b'"' | b'\'' | b'&' | b'*' | b'!' => plain = false,
                _ => in_word = byte.is_ascii_alphanumeric(),
            }
        }
    }

    fn escape_tag(&mut self, start: usize) {
        let text = self.text;
        if !text.get(start..).is_some_and(|rest| rest.starts_with('!') && !rest.starts_with("!<")) {
            return;
        }
        let end = tag_end(text, start, is_go_tag_char);
        for (at, byte) in (start..end).zip(text[start..end].bytes()) {
            if matches!(byte, b',' | b'[' | b']') && self.edits.len() < MAX_EDITS {
                self.edits.insert(at, format!("%{byte:02X}"));
            } else if end - start < MAX_EDITS {
                self.edits.remove(&at);
            }
        }
    }

    fn mask(&mut self, at: usize, which: usize) {
        let masks = self.masks.get_or_insert_with(|| unused_masks(self.text));
        if self.edits.len() < MAX_EDITS {
            self.edits.insert(at, masks[which].clone());
        }
    }

    fn start(&self) -> usize {
        if self.text.starts_with(BOM) { BOM.len() } else { 0 }
    }

    fn survey(&mut self) {
        let (mut patched, mut original) = (0, self.start());
        self.landmarks = vec![(patched, original)];
        for (&at, replacement) in &self.edits {
            patched += at - original + replacement.len();
            original = self.text.ceil_char_boundary(at + 1);
            self.landmarks.push((patched, original));
        }
    }
}

/// The offsets of `escape`, but where its backslash is itself escaped.
fn escapes<'a>(text: &'a str, escape: &'a str) -> impl Iterator<Item = usize> + 'a {
    memchr::memmem::find_iter(text.as_bytes(), escape)
        .filter(|&at| text[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0)
}

fn is_tag_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-;/?:@&=+$.%!~*'()".contains(character)
}

fn is_go_tag_char(character: char) -> bool {
    is_tag_char(character) || matches!(character, ',' | '[' | ']')
}

fn tag_end(text: &str, start: usize, inside: impl Fn(char) -> bool) -> usize {
    text[start..].find(|c| !inside(c)).map_or(text.len(), |length| start + length)
}

/// Picks characters from the top of Unicode that no scalar of `text` can hold, even by an escape.
fn unused_masks(text: &str) -> [String; 5] {
    let escaped = text
        .match_indices("\\U")
        .filter_map(|(at, _)| u32::from_str_radix(text.get(at + 2..at + 10)?, 16).ok())
        .filter_map(char::from_u32);
    let used: HashSet<char> = text.chars().chain(escaped).filter(|&c| c > '\u{FFFF}').collect();
    let mut free = ('\u{10000}'..='\u{10FFFD}').rev().filter(|c| !used.contains(c));
    // A text that holds all million of them gets a character that the parser refuses.
    ["", "", "@", "", ""].map(|prefix| format!("{prefix}{}", free.next().unwrap_or('\0')))
}
