//! SOPS' dotenv: no quotes, no trimming, no `export`.

use crate::Error;
use crate::tree::{Branch, Comment, Entry, Value, untyped};

pub fn read(bytes: &[u8]) -> Result<Branch, Error> {
    let lines = bytes.split(|byte| *byte == b'\n').zip(1..).filter(|(line, _)| !line.is_empty());
    let entry = |(line, number): (&[u8], usize)| {
        if let Some(comment) = line.strip_prefix(b"#") {
            return Ok(Entry::Comment(Comment::above(comment)));
        }
        let invalid = || Error::malformed(format!("line {number} is not NAME=value"));
        let equals = memchr::memchr(b'=', line).ok_or_else(invalid)?;
        let name = str::from_utf8(&line[..equals]).map_err(|_| invalid())?;
        Ok(Entry::Pair(name.to_owned(), Value::text(replace(&line[equals + 1..], b"\\n", b"\n"))))
    };
    lines.map(entry).collect()
}

pub fn print(document: &Branch) -> Vec<u8> {
    let line = |entry: &Entry| match entry {
        Entry::Comment(comment) => [b"#", comment.text.as_slice(), b"\n"].concat(),
        Entry::Pair(name, Value::Scalar(value)) => {
            [name.as_bytes(), b"=", &replace(&untyped(value), b"\n", b"\\n"), b"\n"].concat()
        }
        // `read` makes nothing else.
        Entry::Pair(..) => Vec::new(),
    };
    document.iter().flat_map(line).collect()
}

fn replace(text: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    let mut done = 0;
    for at in memchr::memmem::find_iter(text, from) {
        out.extend_from_slice(&text[done..at]);
        out.extend_from_slice(to);
        done = at + from.len();
    }
    out.extend_from_slice(&text[done..]);
    out
}
