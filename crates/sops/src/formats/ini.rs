//! INI as go-ini reads and writes it. A section's comment is its first entry, and a key's follows the key.

use std::collections::HashMap;

use memchr::memmem;

use crate::Error;
use crate::tree::{Branch, Comment, Entry, Value, untyped};

const DEFAULT_SECTION: &str = "DEFAULT";
const TRIPLE_QUOTE: &[u8] = b"\"\"\"";

#[derive(Default)]
struct Section {
    name: String,
    comment: Vec<u8>,
    keys: Vec<Key>,
}

struct Key {
    name: String,
    value: Vec<u8>,
    comment: Vec<u8>,
}

pub fn read(bytes: &[u8]) -> Result<Branch, Error> {
    let rest = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
    let mut reader = Reader { rest, line_number: 0, comment: Vec::new() };
    let sections = reader.sections();
    let invalid = || Error::malformed(format!("line {} is not valid INI", reader.line_number));
    Ok(sections.ok_or_else(invalid)?.into_iter().map(Section::into_entry).collect())
}

impl Section {
    fn into_entry(self) -> Entry {
        let comment = |text: Vec<u8>| {
            let marker = *text.first()?;
            let start = text.iter().take_while(|c| [marker, b' '].contains(c)).count();
            Some(Entry::Comment(Comment::above(&text[start..])))
        };
        let mut entries = Vec::from_iter(comment(self.comment));
        for key in self.keys {
            entries.push(Entry::Pair(key.name, Value::text(key.value)));
            entries.extend(comment(key.comment));
        }
        Entry::Pair(self.name, Value::Map(entries))
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    line_number: usize,
    /// Gathered for the next section or key.
    comment: Vec<u8>,
}

impl<'a> Reader<'a> {
    fn sections(&mut self) -> Option<Vec<Section>> {
        let mut sections = vec![Section { name: DEFAULT_SECTION.to_owned(), ..Section::default() }];
        let mut positions = HashMap::new();
        while let Some(line) = self.line() {
            let line = line.trim_ascii_start();
            match line.first() {
                None => {}
                Some(b'#' | b';') => self.comment.extend(line),
                Some(b'[') => {
                    let (name, after) = line[1..].split_at(memchr::memrchr(b']', &line[1..])?);
                    self.cut_comment(after);
                    let name =
                        str::from_utf8(name).ok().filter(|name| !name.is_empty())?.to_owned();
                    sections.push(Section { name, comment: self.take_comment(), keys: Vec::new() });
                    positions.clear();
                }
                Some(_) => {
                    let (name, after) = key_name(line)?;
                    let key = Key {
                        name: name.to_owned(),
                        value: self.value(after)?,
                        comment: self.take_comment(),
                    };
                    let keys = &mut sections.last_mut()?.keys;
                    // A repeated key takes the place of the first.
                    match keys.len() {
                        end if *positions.entry(name).or_insert(end) == end => keys.push(key),
                        _ => keys[positions[name]] = key,
                    }
                }
            }
        }
        Some(sections)
    }

    /// With its line feed.
    fn line(&mut self) -> Option<&'a [u8]> {
        let line = self.rest.split_inclusive(|c| *c == b'\n').next()?;
        self.rest = &self.rest[line.len()..];
        self.line_number += 1;
        Some(line)
    }

    fn value(&mut self, text: &'a [u8]) -> Option<Vec<u8>> {
        let text = text.trim_ascii_start();
        for quote in [TRIPLE_QUOTE, b"`"] {
            if let Some(inside) = text.strip_prefix(quote) {
                return self.quoted(inside, quote);
            }
        }
        let text = trim(text);
        if let Some(start) = text.strip_suffix(b"\\") {
            let mut value = start.to_vec();
            while let Some(line) = self.line().map(trim) {
                value.extend(line.strip_suffix(b"\\").unwrap_or(line));
                if !line.ends_with(b"\\") {
                    break;
                }
            }
            return Some(value);
        }
        Some(match trim(self.cut_comment(text)) {
            [open @ (b'"' | b'\''), inside @ .., close]
                if open == close && !inside.contains(open) =>
            {
                inside.to_vec()
            }
            text => text.to_vec(),
        })
    }

    fn quoted(&mut self, mut line: &'a [u8], quote: &[u8]) -> Option<Vec<u8>> {
        let mut value = Vec::new();
        loop {
            if let Some(end) = memmem::rfind(line, quote) {
                if !value.is_empty() {
                    self.cut_comment(trim(&line[end..]));
                }
                value.extend(&line[..end]);
                return Some(value);
            }
            value.extend(line);
            line = self.line()?;
        }
    }

    /// Keeps the comment that ends `text`, and returns what comes before it.
    fn cut_comment(&mut self, text: &'a [u8]) -> &'a [u8] {
        let (before, comment) =
            text.split_at(memchr::memchr2(b'#', b';', text).unwrap_or(text.len()));
        self.comment.extend(comment);
        before
    }

    fn take_comment(&mut self) -> Vec<u8> {
        trim(&std::mem::take(&mut self.comment)).to_vec()
    }
}

/// The name, and what follows its `=` or `:`.
fn key_name(line: &[u8]) -> Option<(&str, &[u8])> {
    let delimiter = |text| memchr::memchr2(b'=', b':', text);
    let (name, rest) =
        match [TRIPLE_QUOTE, b"\"", b"`"].into_iter().find(|quote| line.starts_with(quote)) {
            Some(quote) => line[quote.len()..].split_at(memmem::find(&line[quote.len()..], quote)?),
            None => line.split_at(delimiter(line)?),
        };
    let name = str::from_utf8(name).ok().map(str::trim).filter(|name| !name.is_empty())?;
    Some((name, &rest[delimiter(rest)? + 1..]))
}

/// Go trims Unicode spaces too.
fn trim(text: &[u8]) -> &[u8] {
    str::from_utf8(text).map_or(text.trim_ascii(), |text| text.trim().as_bytes())
}

pub fn print(document: &Branch) -> Vec<u8> {
    let mut out = Vec::new();
    for (index, entry) in document.iter().enumerate() {
        let Entry::Pair(name, Value::Map(entries)) = entry else { continue };
        if let Some(Entry::Comment(comment)) = entries.first() {
            print_comment(&comment.text, |line| line, &mut out);
        }
        let has_header = index > 0 || !name.eq_ignore_ascii_case(DEFAULT_SECTION);
        if has_header {
            out.extend(format!("[{name}]\n").bytes());
        }
        let has_keys = print_keys(entries, &mut out);
        if (has_header || has_keys) && index + 1 < document.len() {
            out.push(b'\n');
        }
    }
    out
}

fn print_keys(entries: &[Entry], out: &mut Vec<u8>) -> bool {
    let mut keys = Vec::new();
    for entry in entries {
        match (entry, keys.last_mut()) {
            (Entry::Pair(name, Value::Scalar(value)), _) => {
                keys.push((quoted_name(name), untyped(value), &[][..]))
            }
            (Entry::Comment(comment), Some((_, _, slot))) => *slot = &comment.text,
            _ => {}
        }
    }
    let width = keys.iter().map(|(name, ..)| name.len()).max().unwrap_or(0);
    for (name, value, comment) in &keys {
        print_comment(comment, trim, out);
        let quote: &[u8] = match value {
            _ if memchr::memchr2(b'\n', b'`', value).is_some() => TRIPLE_QUOTE,
            _ if memchr::memchr2(b'#', b';', value).is_some() => b"`",
            _ if trim(value).len() < value.len() => b"\"",
            _ => b"",
        };
        let padding = " ".repeat(width - name.len());
        out.extend(
            [name.as_bytes(), padding.as_bytes(), b" = ", quote, value, quote, b"\n"].concat(),
        );
    }
    !keys.is_empty()
}

fn quoted_name(name: &str) -> String {
    match name {
        _ if name.contains(['"', '=', ':']) => format!("`{name}`"),
        _ if name.contains('`') => format!("\"\"\"{name}\"\"\""),
        _ => name.to_owned(),
    }
}

/// `tidy` is applied to a line that has no marker yet.
fn print_comment(text: &[u8], tidy: fn(&[u8]) -> &[u8], out: &mut Vec<u8>) {
    for line in text.split(|c| *c == b'\n').filter(|line| !line.is_empty()) {
        let (marker, line) = match line {
            [marker @ (b'#' | b';'), rest @ ..] => (*marker, trim(rest)),
            _ => (b';', tidy(line)),
        };
        out.extend([&[marker, b' '], line, b"\n"].concat());
    }
}
