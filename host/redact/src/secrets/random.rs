//! Tells generated secrets from words, and finds them where their surroundings make them suspect.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::shapes::compile;
use crate::edit::Edit;
use crate::text::{after_escape, at, before, skip, skip_back};

/// Shorter words are too often identifiers.
const SHORTEST_RANDOM: usize = 12;

/// How many letters and digits in a row make a long run.
const LONG_RUN: usize = 24;

/// Whether capitals, small letters and digits alternate more often than in any name.
pub(super) fn is_random(word: &[u8]) -> bool {
    let count = |class: fn(&u8) -> bool| word.iter().filter(|byte| class(byte)).count();
    let (small, capitals) = (count(u8::is_ascii_lowercase), count(u8::is_ascii_uppercase));
    let starts_part = |pair: &&[u8]| {
        let (first, second) = (pair[0], pair[1]);
        (first.is_ascii_lowercase() && second.is_ascii_uppercase())
            || (first.is_ascii_digit() && second.is_ascii_alphabetic())
            || (first.is_ascii_alphabetic() && second.is_ascii_digit())
    };
    word.len() >= SHORTEST_RANDOM
        && small > 0
        && capitals > 1
        && small * 10 < word.len() * 7
        && word.windows(2).filter(starts_part).count() * 5 >= word.len()
}

/// The next long run of letters and digits that may be part of a token. This spares most kinds of
/// token a trigger of their own.
pub(super) fn next_long_run(text: &[u8], mut from: usize) -> Option<Range<usize>> {
    let is_alphanumeric =
        |byte: u8| ((byte | 0x20).wrapping_sub(b'a') < 26) | byte.is_ascii_digit();
    // Every long run covers one of these blocks, and a block is checked in a few instructions.
    while let Some(block) = text.get(from..).and_then(|rest| rest.first_chunk::<16>()) {
        if !block.iter().fold(true, |all, &b| all & is_alphanumeric(b)) {
            from += 8;
            continue;
        }
        let run = skip_back(text, from, is_alphanumeric)..skip(text, from + 16, is_alphanumeric);
        if run.len() >= LONG_RUN && may_be_token(&text[run.clone()], before(text, run.start)) {
            return Some(run);
        }
        from = run.end;
    }
    None
}

/// Logs are full of digests and container IDs, so hexadecimal counts only after a prefix.
fn may_be_token(run: &[u8], previous: u8) -> bool {
    if run.iter().all(u8::is_ascii_hexdigit) {
        return matches!(previous, b'_' | b'-' | b'.');
    }
    run.iter().any(u8::is_ascii_digit) || is_random(run)
}

/// Masks random words in a shell's trace or a kernel's command line, whatever they are called. A
/// trace also shows a secret in `[ -n SECRET ]` and in the `echo` that feeds it to a login.
pub(super) fn find(line: &[u8], edits: &mut Vec<Edit>) {
    static SUSPECT: LazyLock<Regex> = LazyLock::new(|| {
        compile(r#"(?:^\s*|\]: | std\w+ F |"|\\n)\++ \S|BOOT_IMAGE=|[Cc]ommand line: "#)
    });
    let Some(suspect) = SUSPECT.find(line) else {
        return;
    };
    let mut from = suspect.end() - 1;
    while let Some(run) = next_long_run(line, from) {
        from = run.end;
        if is_random(&line[run.clone()]) {
            let word = word_around(line, run);
            from = word.end;
            edits.push(Edit::mask(word));
        }
    }
}

/// Widens a run to all of a base64 string, but not to the path or URL that it is a part of.
fn word_around(line: &[u8], run: Range<usize>) -> Range<usize> {
    let widen = |punctuation: &[u8]| {
        let accept = |byte: u8| byte.is_ascii_alphanumeric() || punctuation.contains(&byte);
        after_escape(line, skip_back(line, run.start, accept))..skip(line, run.end, accept)
    };
    let mut word = widen(b"+/_-");
    if matches!(line[word.start], b'/' | b'-') || before(line, word.start) == b'.' {
        word = widen(b"+");
    }
    let padded = skip(line, word.end, |byte| byte == b'=');
    if !at(line, padded).is_ascii_alphanumeric() {
        word.end = padded;
    }
    word
}
