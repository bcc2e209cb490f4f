//! Cutting a stream at `---` lines, as k8s.io/apimachinery does before any parsing.

use std::borrow::Cow;

use crate::syntax::Position;
use crate::{Error, ErrorKind};

/// The text between two separators.
pub(super) struct Piece<'a> {
    /// Its lines, each ending in LF.
    pub bytes: Cow<'a, [u8]>,
    /// How many lines of the whole input lie above it.
    pub lines_above: usize,
}

pub(super) struct Pieces<'a> {
    rest: &'a [u8],
    lines_above: usize,
}

impl<'a> Pieces<'a> {
    pub fn new(rest: &'a [u8], lines_above: usize) -> Self {
        Self { rest, lines_above }
    }
}

impl<'a> Iterator for Pieces<'a> {
    type Item = Result<Piece<'a>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let (start, lines_above) = (self.rest, self.lines_above);
        let mut length = 0;
        while !self.rest.is_empty() {
            let end = memchr::memchr(b'\n', self.rest).map_or(self.rest.len(), |at| at + 1);
            let line;
            (line, self.rest) = self.rest.split_at(end);
            self.lines_above += 1;
            if let Some(after) = line.strip_prefix(b"---") {
                let after = String::from_utf8_lossy(after);
                if after.trim_start().starts_with(|c| c != '#') {
                    let position = Position { line: self.lines_above, ..Position::default() };
                    return Some(Err(ErrorKind::Separator.at(position)));
                }
                // With nothing above it, the separator stays in the piece.
                if length > 0 {
                    break;
                }
            }
            length += line.len();
        }
        (length > 0).then(|| Ok(Piece { bytes: with_line_feeds(&start[..length]), lines_above }))
    }
}

fn with_line_feeds(bytes: &[u8]) -> Cow<'_, [u8]> {
    if bytes.ends_with(b"\n") && memchr::memchr(b'\r', bytes).is_none() {
        return Cow::Borrowed(bytes);
    }
    let mut fixed = Vec::with_capacity(bytes.len() + 1);
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        let bare = line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n"));
        fixed.extend_from_slice(bare.unwrap_or(line));
        fixed.push(b'\n');
    }
    Cow::Owned(fixed)
}
