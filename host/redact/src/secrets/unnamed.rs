//! Finds secrets that have no name and no known shape, and can be recognized only by looking
//! random.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::bytes::Regex;

use super::random::{is_key_like, is_random, next_long_run};
use super::shapes::compile;
use crate::edit::Edit;
use crate::text::{Margin, after_escape, at, before, is_base64, is_space, runs, skip, skip_back};

/// Lower-case literals, one of which is in every line that shows the kernel's command line.
pub(super) const TRIGGERS: &[&str] = &["boot_image=", "command line"];

/// Returns the offset of the next `+ `, which may begin a line of a shell's `set -x` trace.
pub(super) fn next_trace(text: &[u8]) -> Option<usize> {
    static PROMPT: LazyLock<Finder> = LazyLock::new(|| Finder::new("+ "));
    PROMPT.find(text)
}

/// Masks generated words in a shell's trace or the kernel's command line. A trace shows every
/// argument and variable, and also the secret in `[ -n SECRET ]`.
pub(super) fn find_in_commands(line: &[u8], edits: &mut Vec<Edit>) {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r#"(?:^\s*|\]: | std\w+ F |"|\\n)\++ |BOOT_IMAGE=|[Cc]ommand line(?::| parameters) "#,
        )
    });
    let Some(start) = START.find(line).map(|found| found.end()) else {
        return;
    };
    for run in runs(&line[start..], |byte| byte.is_ascii_alphanumeric()) {
        let run = start + run.start..start + run.end;
        let word = &line[run.clone()];
        let is_edge = |byte| is_space(byte) || b"\"'\\=:,;@&".contains(&byte);
        let whole = is_edge(before(line, run.start)) && is_edge(at(line, run.end));
        // Shorter random words may be machine types or temporary files, so they need stricter
        // checks.
        if word.len() >= 16 && is_random(word) {
            edits.push(Edit::mask(encoded_around(line, run)));
        } else if whole && word.len() >= 10 && at(line, run.end) != b'=' && is_key_like(word) {
            edits.push(Edit::mask(run));
        }
    }
}

/// Masks long random words in any text, unless they are part of something encoded or of a path.
pub(super) fn find_long_words(line: &[u8], edits: &mut Vec<Edit>) {
    let mut from = 0;
    while let Some(run) = next_long_run(line, from) {
        from = run.end;
        let word = &line[run.clone()];
        let earlier = &line[..run.start];
        let continues_word = |byte| is_base64(byte) || b"_-\\".contains(&byte);
        let starts = !continues_word(before(line, run.start)) || earlier.ends_with(b"=");
        let ends = !continues_word(at(line, run.end)) || line[run.end..].starts_with(b"\\\"");
        // A certificate's lines have 64 characters, and its shorter last line also starts at the
        // margin.
        let is_pem = word.len() == 64 || run.start == Margin::of(line).text;
        let is_fingerprint = earlier.ends_with(b"SHA256:");
        if starts
            && ends
            && (32..=128).contains(&word.len())
            && word.iter().any(u8::is_ascii_digit)
            && is_random(word)
            && !is_pem
            && !is_fingerprint
        {
            edits.push(Edit::mask(run));
        }
    }
}

/// Widens a run to all of a base64 string, but not to the path or URL that it is a part of.
fn encoded_around(line: &[u8], run: Range<usize>) -> Range<usize> {
    let widen = |punctuation: &[u8]| {
        let accept = |byte: u8| byte.is_ascii_alphanumeric() || punctuation.contains(&byte);
        after_escape(line, skip_back(line, run.start, accept))..skip(line, run.end, accept)
    };
    let mut word = widen(b"+/_-");
    if matches!(line[word.start], b'/' | b'-') || b".@".contains(&before(line, word.start)) {
        word = widen(b"+");
    }
    let padded = skip(line, word.end, |byte| byte == b'=');
    if !at(line, padded).is_ascii_alphanumeric() {
        word.end = padded;
    }
    word
}
