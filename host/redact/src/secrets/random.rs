//! Tells generated secrets from words.

use std::ops::Range;

use memchr::{memchr2, memrchr};

use crate::text::{before, runs, skip, skip_back};

/// Shorter words are too often identifiers.
const SHORTEST_RANDOM: usize = 12;

/// How many letters and digits in a row make a long run.
const LONG_RUN: usize = 24;

/// How the names of network interfaces and disks begin, as in `enp65s0f0np0`.
const DEVICES: [&str; 11] = [
    "cali", "enP", "eno", "enp", "ens", "enx", "ibP", "ibp", "ibs", "nvme", "veth",
];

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

/// Whether the word is scrambled and is neither a device nor, like a digest, hexadecimal.
pub(super) fn is_key_like(word: &[u8]) -> bool {
    let digits = word.strip_prefix(b"0x").unwrap_or(word);
    let is_device = word.len() <= 16 && DEVICES.iter().any(|it| word.starts_with(it.as_bytes()));
    is_scrambled(word) && !is_device && !digits.iter().all(u8::is_ascii_hexdigit)
}

/// Returns the next long run of letters and digits that may be part of a token. Most kinds of token
/// have such a run, so they need no trigger of their own.
pub(super) fn next_long_run(text: &[u8], mut from: usize) -> Option<Range<usize>> {
    let is_alphanumeric = |byte: u8| byte.is_ascii_alphanumeric();
    // A long run covers at least two whole 8-byte blocks in a row, so look for those first.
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

/// Tests eight bytes at once. Adding a constant sets a byte's top bit if the byte is at or above a
/// bound.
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

/// After the separator that ends an issuer's prefix, any run may be a token. Elsewhere, hexadecimal
/// runs are rejected, because logs are full of digests and container IDs.
fn may_be_token(run: &[u8], previous: u8) -> bool {
    let is_mixed = || run.iter().any(u8::is_ascii_digit) || is_random(run);
    matches!(previous, b'_' | b'-' | b'.') || !run.iter().all(u8::is_ascii_hexdigit) && is_mixed()
}
