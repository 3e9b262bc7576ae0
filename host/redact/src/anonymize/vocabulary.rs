//! Tells a name that can be replaced wherever it occurs from one that is also an ordinary word.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::text::is_one_of;

/// The words of Kubernetes objects, the GPU stack's logs, the plugins' commands and the diagnosis.
/// Plurals and the forms in `-ed` and `-ing` are left out.
static WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("vocabulary.txt").split_whitespace().collect());

/// These are ordinary words alone, but become distinctive in a name such as `team-a` or `train-1`.
const COMMON_ALONE: &str = "demo development prod production staging team train";

/// A shorter name turns up by chance, in abbreviations and hexadecimal numbers.
const SHORTEST: usize = 4;

/// Whether other text is unlikely to hold `name`: true of `fraud-model`, false of `gpu-test-1`.
pub(super) fn is_distinctive(name: &str) -> bool {
    let mut parts = name.split(|c: char| !c.is_ascii_alphanumeric());
    name.len() >= SHORTEST
        && !is_one_of(name.as_bytes(), COMMON_ALONE)
        && parts.any(|part| !is_common(&part.to_ascii_lowercase()))
}

/// Whether a part of a name is an ordinary word. A short number may follow it, as in `eth0` and
/// `h100`.
fn is_common(part: &str) -> bool {
    let word = part.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_short_hex = part.len() <= 4 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_short_hex || (part.len() - word.len() <= 4 && (word.len() <= 2 || is_word(word)))
}

fn is_word(word: &str) -> bool {
    let without = |ending| word.strip_suffix(ending);
    let is_verb = |stem: &str| WORDS.contains(stem) || WORDS.contains(format!("{stem}e").as_str());
    WORDS.contains(word)
        || without("s").is_some_and(|stem| WORDS.contains(stem))
        || without("ed").or(without("ing")).is_some_and(is_verb)
}
