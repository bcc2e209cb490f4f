//! go-yaml v3, the dialect of SOPS: its scalar types, the nodes it hangs comments on, and its layout.

mod comments;
pub mod float;
mod read;
mod scalar;
mod timestamp;
mod write;

use std::rc::Rc;

pub use read::{MAX_DEPTH, read};
pub use scalar::Scalar;
pub use timestamp::Timestamp;
pub use write::{Fidelity, write};

/// One document of a stream.
pub struct Document {
    /// The comments that belong to no node.
    pub comments: Comments,
    /// The content; null when there is none.
    pub root: Node,
}

/// A value and the comments around it.
#[derive(Clone)]
pub struct Node {
    /// The value.
    pub kind: Kind,
    /// The comments.
    pub comments: Comments,
}

/// What a [`Node`] holds.
#[derive(Clone)]
pub enum Kind {
    /// A typed scalar.
    Scalar(Scalar),
    /// A list.
    Sequence(Vec<Node>),
    /// Keys and values, in order. `<<` is a key like any other.
    Mapping(Vec<(Node, Node)>),
    /// An earlier node. [`read`] has checked that following aliases is affordable.
    Alias(Rc<Node>),
}

/// Comment lines, each with its `#`, joined by line feeds. Empty where there are none.
#[derive(Clone, Default)]
pub struct Comments {
    /// Above the node.
    pub head: String,
    /// At the end of its line.
    pub line: String,
    /// Below it.
    pub foot: String,
}

impl From<Kind> for Node {
    fn from(kind: Kind) -> Self {
        Self { kind, comments: Comments::default() }
    }
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}
