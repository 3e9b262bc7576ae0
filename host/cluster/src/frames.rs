//! Separates the runner's frames from the output of its commands.
//!
//! A frame is a control character, the run's random nonce, a space and one line of text. The nonce
//! alone would not do: `ps` shows it among the runner's arguments.

use memchr::memmem;

/// The longest frame reports a process that survived SIGKILL, with its kernel stack.
const MAX_FRAME_BYTES: usize = 16 << 10;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Bytes(Vec<u8>),
    Frame(String),
}

pub(crate) struct Frames {
    marker: Vec<u8>,
    /// Bytes that may turn out to be the start of a frame.
    held: Vec<u8>,
}

impl Frames {
    pub(crate) fn new(nonce: &str) -> Self {
        Self {
            marker: format!("\x1e{nonce} ").into_bytes(),
            held: Vec::new(),
        }
    }

    pub(crate) fn feed(&mut self, bytes: &[u8]) -> Vec<Piece> {
        let mut input = std::mem::take(&mut self.held);
        input.extend_from_slice(bytes);
        let (mut pieces, mut rest) = (Vec::new(), &input[..]);
        let held_from = loop {
            let Some(start) = memmem::find(rest, &self.marker) else {
                let mut tails = rest.len().saturating_sub(self.marker.len())..rest.len();
                let partial = tails.find(|&from| self.marker.starts_with(&rest[from..]));
                break partial.unwrap_or(rest.len());
            };
            let text = &rest[start + self.marker.len()..];
            let Some(end) = memchr::memchr(b'\n', text) else {
                break if text.len() > MAX_FRAME_BYTES {
                    rest.len()
                } else {
                    start
                };
            };
            pieces.extend((start > 0).then(|| Piece::Bytes(rest[..start].to_vec())));
            pieces.push(Piece::Frame(String::from_utf8_lossy(&text[..end]).into()));
            rest = &text[end + 1..];
        };
        pieces.extend((held_from > 0).then(|| Piece::Bytes(rest[..held_from].to_vec())));
        self.held = rest[held_from..].to_vec();
        pieces
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunk_boundaries_change_nothing() {
        let stream = b"\x1eab hello\nout\x1e \x1ea ab \xff\x1eab end exit 0\n\x1e\x1eab done\n";
        let expected = b"<hello>out\x1e \x1ea ab \xff<end exit 0>\x1e<done>";
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let (mut frames, mut seen, mut rest) = (Frames::new("ab"), Vec::new(), &stream[..]);
            while !rest.is_empty() {
                let chunk = rest
                    .split_off(..random.usize(1..=rest.len().min(9)))
                    .unwrap();
                for piece in frames.feed(chunk) {
                    match piece {
                        Piece::Bytes(bytes) => seen.extend(bytes),
                        Piece::Frame(text) => seen.extend(format!("<{text}>").bytes()),
                    }
                }
            }
            assert_eq!(seen, expected);
        }
    }
}
