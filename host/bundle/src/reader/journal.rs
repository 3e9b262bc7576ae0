//! Parses the journal. A line that cannot be parsed is skipped, because a full disk can tear one.

use std::io::{self, Read};

use serde_json::Value;

use super::text;
use crate::format::Entry;

pub(crate) struct Line {
    /// The line as it is stored, with its line ending.
    pub(crate) bytes: Vec<u8>,
    pub(crate) entry: Option<Entry>,
}

pub(crate) fn lines(journal: impl Read) -> impl Iterator<Item = io::Result<Line>> {
    text::lines(journal).map(|bytes| {
        let bytes = bytes?;
        let entry = serde_json::from_slice(&bytes).ok();
        Ok(Line { bytes, entry })
    })
}

pub(crate) fn entries(journal: impl Read) -> impl Iterator<Item = io::Result<Entry>> {
    lines(journal).filter_map(|line| line.map(|line| line.entry).transpose())
}

/// Returns each entry as plain JSON, which includes the keys that this version does not know.
pub(crate) fn values(journal: impl Read) -> impl Iterator<Item = io::Result<Value>> {
    text::lines(journal).map(|bytes| Ok(serde_json::from_slice(&bytes?).unwrap_or_default()))
}
