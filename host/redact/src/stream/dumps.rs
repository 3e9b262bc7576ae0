//! Finds blocks of base64, such as the dumps in an NVIDIA bug report. The rules cannot see what
//! they hold.

use std::ops::Range;

use crate::edit::Piece;
use crate::text::{Margin, is_base64, runs, skip, skip_back};

pub(super) const KIND: &str = "base64 data";

/// The text that replaces each line of a dropped dump. Like the mask, it is valid base64.
pub(super) const DROPPED: &str = "EXCLUDED";

/// Encoders wrap at 60, 64 or 76 columns.
const SHORTEST_LINE: usize = 60;

/// Inside a line, a shorter run of base64 is more likely an identifier or a signature.
const SHORTEST_RUN: usize = 256;

#[derive(Default)]
pub(super) struct Dumps {
    in_dump: bool,
}

impl Dumps {
    pub(super) fn find(&mut self, piece: Piece<'_>) -> Vec<Range<usize>> {
        let line = piece.bytes;
        let last = skip_back(line, line.len(), is_base64)..line.len();
        let ends_dump = self.in_dump && !last.is_empty() && last.len().is_multiple_of(4);
        let full = last.len() >= SHORTEST_LINE && (ends_dump || is_encoded(&line[last.clone()]));
        let alone = (full || ends_dump) && piece.starts_line && Margin::of(line).text == last.start;
        self.in_dump = alone && full;
        if alone {
            return vec![last];
        }
        if !has_long_run(line) {
            return Vec::new();
        }
        runs(line, is_base64)
            .filter(|run| run.len() >= SHORTEST_RUN && is_encoded(&line[run.clone()]))
            .collect()
    }
}

/// Whether the line has `SHORTEST_RUN` base64 bytes in a row. Checking every `SHORTEST_RUN`th byte
/// is enough to hit such a run, so most of the line is not read.
fn has_long_run(line: &[u8]) -> bool {
    let mut samples = (SHORTEST_RUN - 1..line.len()).step_by(SHORTEST_RUN);
    samples.any(|at| skip(line, at, is_base64) - skip_back(line, at, is_base64) >= SHORTEST_RUN)
}

/// Tells base64 from digests, paths, separator lines and long words, which use the same alphabet.
fn is_encoded(run: &[u8]) -> bool {
    let capitals = run.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    capitals * 5 >= run.len() && !run.iter().all(u8::is_ascii_hexdigit)
}
