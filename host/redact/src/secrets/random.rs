//! Tells generated secrets from words, and finds them where their surroundings make them suspect.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr2, memrchr};
use regex::bytes::Regex;

use super::shapes::compile;
use crate::edit::Edit;
use crate::text::{after_escape, at, before, runs, skip, skip_back};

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

/// Whether a part of the word alternates between letters and digits, as keys in one case do.
pub(super) fn is_scrambled(word: &[u8]) -> bool {
    runs(word, |byte| byte.is_ascii_alphanumeric()).any(|run| {
        let run = &word[run];
        let changes = |pair: &&[u8]| pair[0].is_ascii_digit() != pair[1].is_ascii_digit();
        is_random(run) || (run.len() >= 8 && run.windows(2).filter(changes).count() >= 3)
    })
}

/// The next long run of letters and digits that may be part of a token. This spares most kinds of
/// token a trigger of their own.
pub(super) fn next_long_run(text: &[u8], mut from: usize) -> Option<Range<usize>> {
    let is_alphanumeric = |byte: u8| byte.is_ascii_alphanumeric();
    // Every long run covers two blocks in a row.
    let mut previous = false;
    while let Some(&block) = text.get(from..).and_then(|rest| rest.first_chunk()) {
        let current = is_all_alphanumeric(block);
        if !(previous & current) {
            (from, previous) = (from + block.len(), current);
            continue;
        }
        previous = false;
        if let Some(end) = end_of_dump_line(text, from) {
            from = end;
            continue;
        }
        let run = skip_back(text, from, is_alphanumeric)..skip(text, from, is_alphanumeric);
        if run.len() >= LONG_RUN && may_be_token(&text[run.clone()], before(text, run.start)) {
            return Some(run);
        }
        from = run.end;
    }
    None
}

/// Compares eight bytes at once, by sums that carry into each byte's top bit.
#[inline]
fn is_all_alphanumeric(block: [u8; 8]) -> bool {
    const ONES: u64 = u64::MAX / 0xff;
    let bytes = u64::from_le_bytes(block);
    let ascii = bytes & (ONES * 0x7f);
    let at_least = |bytes: u64, low: u8| bytes + ONES * u64::from(0x80 - low);
    let within = |bytes, low, high: u8| at_least(bytes, low) & !at_least(bytes, high + 1);
    let found = within(ascii | (ONES * 0x20), b'a', b'z') | within(ascii, b'0', b'9');
    found & !bytes & (ONES * 0x80) == ONES * 0x80
}

/// Returns the line's end if all of it is base64, as in a bug report's dumps.
fn end_of_dump_line(text: &[u8], index: usize) -> Option<usize> {
    const NEAR: usize = 80;
    let first = index.saturating_sub(NEAR);
    let start = memrchr(b'\n', &text[first..index]).map_or(first, |found| first + found + 1);
    let last = text.len().min(index + NEAR);
    let end = memchr2(b'\r', b'\n', &text[index..last]).map_or(last, |found| index + found);
    let line = &text[start..end];
    let is_encoded = |block: &[u8]| {
        let as_letter = |byte| {
            if matches!(byte, b'+' | b'/') {
                b'a'
            } else {
                byte
            }
        };
        let block = block.first_chunk::<8>();
        block.is_some_and(|&it| is_all_alphanumeric(it) || is_all_alphanumeric(it.map(as_letter)))
    };
    let is_dump = matches!(line.len(), 60 | 64 | 76)
        && line
            .chunks_exact(8)
            .chain([&line[line.len() - 8..]])
            .all(is_encoded);
    is_dump.then_some(end)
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
