//! Which node a comment belongs to.
//!
//! go-yaml decides while it scans, from the text around each comment. A [`Cursor`] steps over the
//! same tokens, led by the finished tree, and decides alike. It never changes a value.

use super::{Comments, is_break};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Head,
    Line,
    Foot,
}

/// A run of comment lines.
struct Block {
    place: Place,
    text: String,
    /// It goes to the first node that starts at this offset or later.
    due: usize,
    /// Where the search that found it began.
    searched_from: usize,
    start: usize,
    column: usize,
    end: usize,
}

/// How a token treats the rest of its line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token {
    /// A comment after it is its line comment.
    Ordinary,
    /// The same, and it takes all the white space that follows.
    PlainScalar,
    /// `|` or `>`, whose line comment follows the indicator.
    BlockScalar,
    /// `-`, `---` or `...`, which have no line comment.
    Marker,
    /// `:` or `,`, whose line comment goes to the token before.
    Separator,
}

pub struct Cursor<'a> {
    text: &'a str,
    /// The start of the next token.
    at: usize,
    /// The start of the last token.
    last: usize,
    /// The columns of the open block collections.
    indents: Vec<usize>,
    pub flow_depth: usize,
    blocks: Vec<Block>,
    /// How many of `blocks` lie before the last token, and how many have come due.
    earlier: usize,
    delivered: usize,
    /// Where go-yaml would put the end of the innermost block collection.
    block_end: usize,
    /// The collections that only the end of the document closes have begun to close.
    closing_document: bool,
    /// Come due, and waiting for a node that takes comments.
    pub ready: Comments,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut cursor = Self {
            text,
            at: 0,
            last: 0,
            indents: Vec::new(),
            flow_depth: 0,
            blocks: Vec::new(),
            earlier: 0,
            delivered: 0,
            block_end: 0,
            closing_document: false,
            ready: Comments::default(),
        };
        cursor.skip_gap(0, 0, false);
        cursor
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    /// The text from the next token on.
    pub fn rest(&self) -> &'a str {
        self.from(self.at)
    }

    /// Whether the next token is this indicator, and not a plain scalar that starts with it.
    pub fn is_at(&self, indicator: char) -> bool {
        let after = self.rest().strip_prefix(indicator);
        after.is_some_and(|after| self.flow_depth > 0 || after.chars().next().is_none_or(is_space))
    }

    /// Steps over the next token, which ends at `end`, and over the comments that follow it.
    pub fn step(&mut self, token: Token, mut end: usize) {
        let (start, is_colon) =
            (self.at, token == Token::Separator && self.rest().starts_with(':'));
        let owner = if token == Token::Separator { self.last } else { start };
        let header =
            self.rest().trim_start_matches(|c| matches!(c, '|' | '>' | '+' | '-' | '0'..='9'));
        match token {
            Token::Marker => {}
            Token::BlockScalar => drop(self.line_comment(self.text.len() - header.len(), owner)),
            _ => end = self.line_comment(end, owner).unwrap_or(end),
        }
        if token == Token::PlainScalar && self.blocks.last().is_none_or(|block| block.end != end) {
            end = self.skip(end, is_space);
        }
        self.last = start;
        self.skip_gap(end.max(start), if is_colon { start } else { owner }, is_colon);
    }

    /// Hands over the comments that are due at a token that starts at `offset`.
    pub fn deliver(&mut self, offset: usize) {
        self.deliver_while(|block| block.due <= offset);
    }

    /// Enters the block collection that starts at the next token. False for a list that is not
    /// indented under its key, which go-yaml neither opens nor closes.
    pub fn open_block(&mut self) -> bool {
        let column = self.column(self.at);
        let is_deeper = self.indents.last().is_none_or(|outer| column > *outer);
        self.indents.extend(is_deeper.then_some(column));
        is_deeper
    }

    /// Leaves a block collection, and hands over the foot comments that are indented as far.
    pub fn close_block(&mut self) {
        let Some(indent) = self.indents.pop() else { return };
        if indent <= self.column(self.at) && !std::mem::replace(&mut self.closing_document, true) {
            self.block_end = self.at.saturating_sub(1);
        }
        let mut reached = self.block_end;
        for block in self.blocks[self.earlier..].iter().rev() {
            if block.end < reached {
                break;
            }
            if block.column == indent {
                self.block_end = block.start;
            }
            reached = block.searched_from;
        }
        let end = self.block_end;
        self.deliver_while(|block| block.due <= end && block.place != Place::Head);
    }

    fn deliver_while(&mut self, is_due: impl Fn(&Block) -> bool) {
        while let Some(block) = self.blocks.get(self.delivered).filter(|block| is_due(block)) {
            let comment = match block.place {
                Place::Head => &mut self.ready.head,
                Place::Line => &mut self.ready.line,
                Place::Foot => &mut self.ready.foot,
            };
            append(comment, &block.text);
            self.delivered += 1;
        }
    }

    /// Returns where the comment ends, if one follows `after` on its line.
    fn line_comment(&mut self, after: usize, due: usize) -> Option<usize> {
        let start = self.skip(after, is_blank);
        self.from(start).starts_with('#').then(|| {
            let end = self.skip(start, |c| !is_break(c));
            let text = self.text[start..end].to_owned();
            self.blocks.push(Block {
                place: Place::Line,
                text,
                due,
                searched_from: start,
                start,
                column: 0,
                end,
            });
            end
        })
    }

    fn skip_gap(&mut self, from: usize, owner: usize, after_colon: bool) {
        (self.earlier, self.block_end, self.closing_document) =
            (self.blocks.len(), from.saturating_sub(1), false);
        self.at = self.skip(from, is_space);
        if self.rest().starts_with('#') {
            self.split_comments(from, owner, after_colon);
        }
    }

    /// Sorts the comments between two tokens. Those that hug the earlier token and are followed by
    /// an empty line, or that are followed by less indented text, are feet; the rest head the later token.
    fn split_comments(&mut self, mut searched_from: usize, mut owner: usize, after_colon: bool) {
        let before = &self.text[..self.at];
        let breaks = before[before.trim_end_matches(is_space).len()..]
            .replace("\r\n", "\n")
            .matches(is_break)
            .count();
        // Counted from the first comment; go-yaml sees no such line after the first line of the file.
        let line_below_owner = match breaks {
            _ if !before[..searched_from].contains(is_break) => None,
            0 if self.column(self.at) > 1 => Some(2),
            _ => 1_usize.checked_sub(breaks),
        };
        let indent = self.indents.last().copied().unwrap_or(0);
        let mut no_empty_line = breaks <= 1;
        let mut open: Option<(Block, bool)> = None;
        let mut lines_read: usize = 0;
        loop {
            self.at = self.skip(self.at, is_blank);
            let next = self.rest().chars().next();
            let closes_flow = self.flow_depth > 0 && matches!(next, Some(']' | '}'));
            let is_empty_line = next.is_none_or(is_break);
            let column = if is_empty_line { 0 } else { self.column(self.at) };
            let ends_as_foot = |(block, hugs): &mut (Block, bool)| match is_empty_line {
                true => no_empty_line && (*hugs || block.column < indent),
                false => closes_flow || (column < indent && column != block.column),
            };
            if let Some((block, _)) = open.take_if(ends_as_foot) {
                let is_outdented = (is_empty_line || closes_flow) && block.column < indent;
                let due = if is_outdented { block.start } else { owner };
                self.blocks.push(Block { place: Place::Foot, due, end: self.at, ..block });
                (searched_from, owner) = (self.at, self.at);
            }
            match next {
                Some('#') => {}
                Some(c) if is_break(c) => {
                    no_empty_line = false;
                    self.at += c.len_utf8();
                    continue;
                }
                _ => break,
            }

            let (start, end) = (self.at, self.skip(self.at, |c| !is_break(c)));
            let (block, _) = open.get_or_insert_with(|| {
                let text = String::new();
                let hugs = !after_colon && line_below_owner == Some(lines_read.saturating_sub(1));
                (
                    Block {
                        place: Place::Head,
                        text,
                        due: start,
                        searched_from,
                        start,
                        column,
                        end,
                    },
                    hugs,
                )
            });
            append(&mut block.text, &self.text[start..end]);
            lines_read += 1;
            // One character only, so that the LF of a CRLF counts as an empty line, as in go-yaml.
            self.at = end + self.from(end).chars().next().map_or(0, char::len_utf8);
        }
        self.blocks
            .extend(open.map(|(block, _)| Block { end: self.at.saturating_sub(1), ..block }));
    }

    fn from(&self, offset: usize) -> &'a str {
        self.text.get(offset..).unwrap_or_default()
    }

    fn skip(&self, offset: usize, over: impl Fn(char) -> bool) -> usize {
        self.text.len() - self.from(offset).trim_start_matches(over).len()
    }

    fn column(&self, offset: usize) -> usize {
        self.text[..offset].chars().rev().take_while(|c| !is_break(*c)).count()
    }
}

fn append(comment: &mut String, more: &str) {
    if !comment.is_empty() {
        comment.push('\n');
    }
    comment.push_str(more);
}

fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t')
}

pub fn is_space(c: char) -> bool {
    is_blank(c) || is_break(c)
}
