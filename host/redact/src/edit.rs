//! The interface between the rules, which propose edits to a line, and the stream that applies
//! them.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

/// The text that replaces a secret. It needs no quoting in YAML, URLs or shells, and is valid
/// base64.
pub const MASK: &str = "REDACTED";

/// The byte that overwrites a secret in binary data, where lengths must not change.
pub(crate) const FILL: u8 = b'*';

/// A line without its line ending, or one window of a very long line.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) starts_line: bool,
    pub(crate) ends_line: bool,
}

pub(crate) struct Edit {
    pub(crate) range: Range<usize>,
    pub(crate) with: Cow<'static, str>,
}

impl Edit {
    pub(crate) fn mask(range: Range<usize>) -> Edit {
        Edit::replace(range, MASK)
    }

    pub(crate) fn replace(range: Range<usize>, with: impl Into<Cow<'static, str>>) -> Edit {
        let with = with.into();
        Edit { range, with }
    }
}

pub(crate) trait Editor: Send {
    /// Adds the edits for a piece, in any order. Windows overlap, so an editor must take state for
    /// the next line only from a piece that ends its line.
    fn edit(&mut self, piece: Piece<'_>, edits: &mut Vec<Edit>);

    /// Returns how many leading bytes of `next` need no editing. `next` starts at the start of a
    /// line, and `edit` is not called for the lines that lie wholly within those bytes.
    fn skippable_bytes(&mut self, _next: &[u8]) -> usize {
        0
    }

    /// Whether content that cannot be inspected is removed as well as reported.
    fn drops_uninspected(&self) -> bool;
}

/// Sorts the edits, merges those that overlap, and drops those whose text is already masked.
pub(crate) fn normalize(edits: &mut Vec<Edit>, line: &[u8]) {
    edits.retain(|edit| {
        let old = &line[edit.range.clone()];
        old != edit.with.as_bytes() && old.iter().any(|&byte| byte != FILL)
    });
    edits.sort_by_key(|edit| (edit.range.start, Reverse(edit.range.end)));
    edits.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
}
