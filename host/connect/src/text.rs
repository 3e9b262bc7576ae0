//! Reads small text files, and shortens outside text for error messages.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_FILE_MIB: u64 = 64;
const MAX_QUOTED_CHARS: usize = 300;

/// The bytes of a file are not text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("line {line} is not valid {encoding} text")]
    Malformed { line: usize, encoding: &'static str },
    #[error("line {line} has a NUL, as in binary data or UTF-16 without a byte order mark")]
    Nul { line: usize },
}

/// Decodes UTF-8, or UTF-16 that starts with a byte order mark. Line endings are not changed.
pub fn decode_text(bytes: &[u8]) -> Result<String, DecodeError> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    let line_of = |bad: char| Some(text.split_once(bad)?.0.split('\n').count());
    if let Some(line) = line_of('\0') {
        return Err(DecodeError::Nul { line });
    }
    if malformed && let Some(line) = line_of(char::REPLACEMENT_CHARACTER) {
        let encoding = encoding.name();
        return Err(DecodeError::Malformed { line, encoding });
    }
    Ok(text.into_owned())
}

/// Reads a file or a pipe, with a size limit because a device such as `/dev/zero` never ends.
pub(crate) fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("larger than {MAX_FILE_MIB} MiB")));
    }
    Ok(bytes)
}

pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    decode_text(&read_bounded(path)?).map_err(io::Error::other)
}

/// Shortens outside text to one line without control characters, for quoting in a message.
pub(crate) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
    match line.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}

/// Returns an error's message without the `(os error N)` suffix.
pub(crate) fn cause(error: &dyn std::error::Error) -> String {
    let text = error.to_string();
    one_line(text.split(" (os error").next().unwrap_or(&text))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "name: grüße 🚀\r\nkey: value\n";

    fn as_utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    }

    #[test]
    fn every_encoding_gives_the_same_text() {
        let marked = format!("\u{feff}{SAMPLE}");
        for bytes in [
            SAMPLE.as_bytes().to_vec(),
            marked.as_bytes().to_vec(),
            as_utf16(&marked, u16::to_le_bytes),
            as_utf16(&marked, u16::to_be_bytes),
        ] {
            assert_eq!(decode_text(&bytes).as_deref(), Ok(SAMPLE));
        }
        assert_eq!(decode_text(b"").as_deref(), Ok(""));
    }

    #[test]
    fn what_is_not_text_is_refused_with_its_line() {
        let message = |bytes: &[u8]| decode_text(bytes).unwrap_err().to_string();
        assert_eq!(message(b"a\ngr\xfc\xdfe"), "line 2 is not valid UTF-8 text");
        assert!(message(b"a\n\nb\0").starts_with("line 3 has a NUL"));
        let odd_length = b"\xff\xfea\0\n\0b";
        assert_eq!(message(odd_length), "line 2 is not valid UTF-16LE text");
        let lone_surrogate = b"\xfe\xff\xd8\x00\0a";
        assert_eq!(message(lone_surrogate), "line 1 is not valid UTF-16BE text");
        let utf32 = b"\xff\xfe\0\0a\0\0\0";
        assert!(message(utf32).starts_with("line 1 has a NUL"));
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let unmarked = as_utf16(SAMPLE, order);
            assert!(message(&unmarked).contains("UTF-16 without a byte order mark"));
        }
    }

    #[test]
    fn quoted_text_is_one_short_harmless_line() {
        assert_eq!(one_line(" run\n  this\x1b[2J "), "run this [2J");
        assert_eq!(one_line(&"ü".repeat(900)).chars().count(), 303);
    }
}
