//! Keeps masks inside the strings of a JSON line. A rule written for plain text may run past a
//! closing quote.

use crate::edit::Edit;
use crate::text::{at, is_space, skip, skip_back};

/// Shortens the edits that cross a string's end, if the line from `start` on looks like JSON.
pub(super) fn confine(line: &[u8], start: usize, edits: &mut [Edit]) {
    if edits.is_empty() || !matches!(line[start..], [b'"', ..] | [b'{' | b'[', b'"', ..]) {
        return;
    }
    let backslashes = |index| index - skip_back(line, index, |byte| byte == b'\\');
    let quotes = memchr::memchr_iter(b'"', line).filter(|&it| backslashes(it) % 2 == 0);
    let quotes = Vec::from_iter(quotes);
    for Edit { range, .. } in edits {
        let first = quotes.partition_point(|&quote| quote < range.start);
        let crossed = &quotes[first..quotes.partition_point(|&quote| quote < range.end)];
        // One mask may replace neighbouring items of a list.
        let separates_items = |pair: &[usize]| {
            let next = skip(line, pair[0] + 2, is_space);
            at(line, pair[0] + 1) == b',' && pair.get(1) == Some(&next)
        };
        let is_list =
            crossed.chunks(2).all(separates_items) && line[range.end..].starts_with(b"\"]");
        match crossed.first() {
            _ if first % 2 == 0 && b",:]}".contains(&at(line, range.start)) => {
                range.end = range.start
            }
            Some(&quote) if first % 2 == 0 || !is_list => range.end = quote,
            _ => {}
        }
        // Neither end may split an escape.
        range.start -= backslashes(range.start) % 2 * usize::from(range.start < range.end);
        range.end = range.start.max(range.end - backslashes(range.end) % 2);
    }
}
