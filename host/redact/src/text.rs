//! Small helpers for lines that need not be valid UTF-8.

use std::ops::Range;

/// Returns the byte at `index`, or a space outside the line.
pub(crate) fn at(line: &[u8], index: usize) -> u8 {
    line.get(index).copied().unwrap_or(b' ')
}

/// Returns the byte before `index`, or a space at the start of the line.
pub(crate) fn before(line: &[u8], index: usize) -> u8 {
    at(line, index.wrapping_sub(1))
}

/// Returns the end of the run of accepted bytes that starts at `from`.
pub(crate) fn skip(line: &[u8], from: usize, accept: impl Fn(u8) -> bool) -> usize {
    let rest = line.get(from..).unwrap_or_default();
    from + rest.iter().take_while(|&&byte| accept(byte)).count()
}

/// Returns the start of the run of accepted bytes that ends at `from`.
pub(crate) fn skip_back(line: &[u8], from: usize, accept: impl Fn(u8) -> bool) -> usize {
    let earlier = line[..from].iter().rev();
    from - earlier.take_while(|&&byte| accept(byte)).count()
}

/// Returns every maximal run of accepted bytes. The letter of an escape such as `\n` is not counted
/// as the start of a run.
pub(crate) fn runs(
    line: &[u8],
    accept: impl Fn(u8) -> bool + Copy,
) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = skip(line, end, |byte| !accept(byte));
        end = skip(line, start, accept);
        (start < end).then(|| after_escape(line, start)..end)
    })
    .filter(|run| !run.is_empty())
}

/// Steps over the letter of an escape such as `\n`, which is no part of the word after it.
pub(crate) fn after_escape(line: &[u8], start: usize) -> usize {
    let escaped = before(line, start) == b'\\' && matches!(at(line, start), b'n' | b'r' | b't');
    start + usize::from(escaped)
}

/// Whether no letter or digit comes directly before `start`.
pub(crate) fn starts_word(line: &[u8], start: usize) -> bool {
    !before(line, start).is_ascii_alphanumeric() || after_escape(line, start - 1) == start
}

/// Control bytes count as spaces, because NUL separates the arguments in `/proc/PID/cmdline`.
pub(crate) fn is_space(byte: u8) -> bool {
    byte <= b' '
}

/// Whether this is a control byte that terminal output does not use. It uses bell to carriage
/// return, and escape.
pub(crate) fn is_binary(byte: u8) -> bool {
    (byte < 0x07) | ((0x0e..0x20).contains(&byte) & (byte != 0x1b))
}

pub(crate) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

pub(crate) fn contains(text: &[u8], part: &str) -> bool {
    memchr::memmem::find(text, part.as_bytes()).is_some()
}

/// Whether `word` is in a list separated by spaces, in any case.
pub(crate) fn is_one_of(word: &[u8], list: &str) -> bool {
    let mut list = list.as_bytes().split(|&byte| byte == b' ');
    list.any(|entry| entry.eq_ignore_ascii_case(word))
}

/// The offsets at which the parts of a line begin.
#[derive(Clone, Copy)]
pub(crate) struct Margin {
    /// The offset after kubectl's `[pod/POD/CONTAINER] TIMESTAMP ` prefix, if there is one.
    pub(crate) content: usize,
    /// The offset after the indentation.
    pub(crate) text: usize,
    /// The offset after the dashes of YAML lists.
    pub(crate) key: usize,
}

impl Margin {
    pub(crate) fn of(line: &[u8]) -> Margin {
        let after_word = |from| line.len().min(skip(line, from, |byte| byte != b' ') + 1);
        let mut content = 0;
        if line.starts_with(b"[pod/") {
            content = after_word(0);
        }
        if let [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', ..] = line[content..] {
            content = after_word(content);
        }
        let text = skip(line, content, is_space);
        let mut key = text;
        while line[key..].starts_with(b"- ") {
            key = skip(line, key + 1, is_space);
        }
        Margin { content, text, key }
    }

    pub(crate) fn indent(self) -> usize {
        self.text - self.content
    }
}
