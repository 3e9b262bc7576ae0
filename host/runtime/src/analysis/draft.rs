//! A finding as an analyzer reports it, and the lines that it cites.

use std::collections::BTreeSet;

use gather_report::Finding;

/// A finding whose evidence has not been read yet.
pub struct Draft {
    pub(super) finding: Finding,
    pub(super) nodes: BTreeSet<String>,
    pub(super) citations: Vec<Citation>,
    pub(super) symptoms: Vec<Draft>,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Citation {
    pub(super) path: String,
    pub(super) line: u32,
    /// A JSON pointer into the object that starts on `line`.
    pub(super) pointer: Option<String>,
}

impl Citation {
    pub(super) fn new(path: String, line: u32, pointer: Option<String>) -> Self {
        Self {
            path,
            line,
            pointer,
        }
    }
}
