//! Bounds on what a document may cost.

use crate::ErrorKind;

/// Bounds on what a document may cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// How deeply collections may nest, aliases expanded. Capped at [`Limits::DEPTH_CEILING`].
    pub max_depth: usize,
    /// How many bytes aliases may add to one input, over all its documents.
    pub max_alias_bytes: usize,
}

impl Limits {
    /// Go allows 10,000 levels, but its stacks grow. Ours must walk and drop a tree within 2 MiB.
    pub const DEPTH_CEILING: usize = 1000;

    pub(crate) fn check_depth(&self, depth: usize) -> Result<(), ErrorKind> {
        let limit = self.max_depth.min(Self::DEPTH_CEILING);
        if depth > limit { Err(ErrorKind::TooDeep { limit }) } else { Ok(()) }
    }

    pub(crate) fn check_alias_bytes(&self, bytes: usize) -> Result<(), ErrorKind> {
        let limit = self.max_alias_bytes;
        if bytes > limit { Err(ErrorKind::TooManyAliasBytes { limit }) } else { Ok(()) }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_depth: 500, max_alias_bytes: 32 << 20 }
    }
}
