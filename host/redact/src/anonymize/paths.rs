//! Paths on the machine that ran `gather`.

use super::vocabulary::is_distinctive;
use crate::text::{at, before, is_one_of, starts_word};

/// Nodes have these folders too, so a path of common words below one may be evidence from a node.
const SYSTEM_FOLDERS: &str = "bin dev etc lib opt proc run sbin sys usr var";

/// Whether a path may identify the user. `/tmp` and `/run/nvidia/driver` do not, and they also
/// occur in evidence.
pub(super) fn is_identifying(path: &str) -> bool {
    let top = path.trim_start_matches('/').split_once('/');
    !path.starts_with("/anon-path-")
        && (is_distinctive(path)
            || top.is_some_and(|(top, _)| !is_one_of(top.as_bytes(), SYSTEM_FOLDERS)))
}

/// Whether the text from `start` to `end` is a path of its own, or the start of a longer one.
pub(super) fn is_whole(line: &[u8], start: usize, end: usize) -> bool {
    let goes_on = at(line, end).is_ascii_alphanumeric() || matches!(at(line, end), b'-' | b'_');
    starts_word(line, start) && !matches!(before(line, start), b'-' | b'_' | b'.') && !goes_on
}
