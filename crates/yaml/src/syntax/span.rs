//! Places in a text.

/// A place in a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// Bytes before it.
    pub offset: usize,
    /// Its line, from 1.
    pub line: usize,
    /// Its column in characters, from 1.
    pub column: usize,
}

impl Position {
    /// The place just after `prefix`, in a text that starts with it.
    pub fn after(prefix: &str) -> Self {
        let last_line = prefix.rsplit('\n').next().unwrap_or_default();
        Self {
            offset: prefix.len(),
            line: 1 + memchr::memchr_iter(b'\n', prefix.as_bytes()).count(),
            column: 1 + last_line.chars().count(),
        }
    }
}

impl Default for Position {
    fn default() -> Self {
        Self { offset: 0, line: 1, column: 1 }
    }
}

/// A stretch of text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// Its first character.
    pub start: Position,
    /// Just after its last.
    pub end: Position,
}

impl Span {
    /// The bytes that it covers.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.start.offset..self.end.offset
    }
}
