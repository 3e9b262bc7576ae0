//! Masks the body of a PEM private key, whether it is on several lines or on one. The `BEGIN` and
//! `END` markers are kept.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;

use crate::edit::{Edit, FILL, MASK};
use crate::text::{contains, is_base64, is_space, runs, skip};

const MARKER: &str = "PRIVATE KEY";

/// A line of key material has 64 or 70 characters.
const LONG_WORD: usize = 40;

/// Masks key material from `from` on. Returns whether the next line may hold more.
pub(super) fn find(line: &[u8], mut from: usize, mut inside: bool, edits: &mut Vec<Edit>) -> bool {
    static FINDER: LazyLock<memmem::Finder> = LazyLock::new(|| memmem::Finder::new(MARKER));
    for marker in FINDER.find_iter(line) {
        let Some(dashes) = memmem::rfind(&line[..marker], b"-----").filter(|&at| at >= from) else {
            continue;
        };
        let label = &line[dashes + 5..marker];
        let end = skip(line, marker, |b| b.is_ascii_uppercase() || b == b' ');
        if !line[end..].starts_with(b"-----") {
            continue;
        }
        if inside {
            mask_body(line, from..dashes, edits);
        }
        inside = label.starts_with(b"BEGIN");
        from = end + 5;
    }
    inside && mask_body(line, from..line.len(), edits)
}

/// Masks the key material in `region`. Returns false for ordinary text, so that a key with no end
/// marker does not mask the rest of the log.
fn mask_body(line: &[u8], region: Range<usize>, edits: &mut Vec<Edit>) -> bool {
    let text = &line[region.clone()];
    if ["Proc-Type:", "DEK-Info:", "Version:", "Comment:"]
        .iter()
        .any(|header| text.trim_ascii_start().starts_with(header.as_bytes()))
        && text.len() < 2 * LONG_WORD
    {
        return true;
    }
    let is_body_byte = |byte| is_base64(byte) || matches!(byte, b'-' | b'_' | FILL);
    let is_gap = |gap: &[u8]| gap.iter().all(|&b| is_space(b) || b"\\nr".contains(&b));
    let (mut words, mut body_end) = (0, None);
    for word in runs(text, is_body_byte) {
        let bytes = &text[word.clone()];
        let has = |class: fn(&u8) -> bool| bytes.iter().any(class);
        let random = bytes.len() >= LONG_WORD && has(u8::is_ascii_uppercase);
        let masked = contains(bytes, MASK) || bytes.iter().all(|&byte| byte == FILL);
        let follows = is_gap(&text[body_end.unwrap_or(0)..word.start]);
        let last = follows && is_gap(&text[word.end..]);
        let padded = bytes.ends_with(b"=") && word.end == text.len();
        if random || masked || last || padded {
            body_end = Some(word.end);
            edits.push(Edit::mask(
                region.start + word.start..region.start + word.end,
            ));
        }
        words += 1;
    }
    words == 0 || body_end.is_some()
}
