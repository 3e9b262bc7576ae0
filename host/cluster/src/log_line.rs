//! A fixed-size fingerprint of a log line, by which the line is recognized in another answer.

use jiff::Timestamp;

/// This fits a timestamp, or a whole error message from the kubelet.
const HEAD_BYTES: usize = 400;
const TAIL_BYTES: usize = 64;

/// What the kubelet sends in place of a log, with status 200, once the container is removed.
const LOG_IS_GONE: [&str; 3] = [
    "unable to retrieve container logs for ",
    "failed to try resolving symlinks in path ",
    "failed to open log file ",
];

/// A line's length, start and end. It is empty until the log's first byte has arrived.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Line {
    pub(crate) bytes: usize,
    head: Vec<u8>,
    tail: Vec<u8>,
}

impl Line {
    /// Adds the next piece of a log: a line, or a part of one.
    pub(crate) fn follow(&mut self, piece: &[u8]) {
        if self.is_complete() {
            self.bytes = 0;
            self.head.clear();
            self.tail.clear();
        }
        let room = HEAD_BYTES - self.head.len();
        self.head.extend(&piece[..piece.len().min(room)]);
        self.tail.extend(last(piece, TAIL_BYTES));
        self.tail
            .drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        self.bytes += piece.len();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.bytes == 0
    }

    /// Whether the line's newline has arrived.
    pub(crate) fn is_complete(&self) -> bool {
        self.tail.ends_with(b"\n")
    }

    pub(crate) fn time(&self) -> Option<Timestamp> {
        let end = memchr::memchr(b' ', &self.head)?;
        str::from_utf8(&self.head[..end]).ok()?.parse().ok()
    }

    /// Whether this, without its timestamp, is the end of a longer line.
    pub(crate) fn is_last_part_of(&self, whole: &Self) -> bool {
        let text_bytes = memchr::memchr(b' ', &self.head).map(|space| self.bytes - space - 1);
        let ends_it = |bytes| whole.tail.ends_with(last(&self.tail, bytes));
        self.bytes < whole.bytes && text_bytes.is_some_and(ends_it)
    }

    /// Returns the line if it is an error that the kubelet sent in place of a log.
    pub(crate) fn says_log_is_gone(&self) -> Option<String> {
        let starts = |text: &&str| self.head.starts_with(text.as_bytes());
        let message = || String::from_utf8_lossy(&self.head).trim().to_owned();
        LOG_IS_GONE.iter().any(starts).then(message)
    }
}

fn last(bytes: &[u8], count: usize) -> &[u8] {
    &bytes[bytes.len().saturating_sub(count)..]
}

/// Splits after each newline.
pub(crate) fn pieces(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |newline| newline + 1);
        bytes.split_off(..end).filter(|piece| !piece.is_empty())
    })
}
