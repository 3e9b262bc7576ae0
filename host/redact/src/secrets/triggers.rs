//! Searches for the literals that trigger rules. Most lines have none, so this must be fast.
//!
//! There are too many literals for the vectorized search of `aho-corasick`, so a hash table first
//! picks the few positions that are worth comparing.

use aho_corasick::{AhoCorasick, Anchored, Input, MatchKind, StartKind};

/// The table has to fit in a first-level cache.
const HASH_BITS: u32 = 13;

/// Finds literals, ignoring case.
pub(super) struct Triggers {
    /// Maps the hash of a literal's first three bytes to the `bit` of its fourth.
    starts: Box<[u32; 1 << HASH_BITS]>,
    literals: AhoCorasick,
}

impl Triggers {
    pub(super) fn new(literals: &[&str]) -> Triggers {
        let mut starts = Box::new([0; 1 << HASH_BITS]);
        for literal in literals {
            match *literal.as_bytes() {
                [a, b, c, d, ..] => starts[hash([a, b, c, d])] |= bit(d),
                [a, b, c] => starts[hash([a, b, c, 0])] = u32::MAX,
                // Only a site's name can be shorter.
                _ => starts.fill(u32::MAX),
            }
        }
        let literals = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .match_kind(MatchKind::LeftmostLongest)
            .start_kind(StartKind::Anchored)
            .build(literals)
            .expect("an automaton has room for two billion states");
        Triggers { starts, literals }
    }

    /// Returns where the first literal at or after `from` starts, and its index in the list.
    pub(super) fn find(&self, text: &[u8], mut from: usize) -> Option<(usize, usize)> {
        while from < text.len() {
            from = self.next_candidate(text, from);
            let input = Input::new(text).range(from..).anchored(Anchored::Yes);
            if let Some(found) = self.literals.find(input) {
                return Some((from, found.pattern().as_usize()));
            }
            from += 1;
        }
        None
    }

    /// Returns the next position where a literal may start. The last three bytes of a text always
    /// count as one.
    fn next_candidate(&self, text: &[u8], mut from: usize) -> usize {
        let hit = |bytes: [u8; 4]| self.starts[hash(bytes)] & bit(bytes[3]);
        let starts_at = |text: &[u8], index| text[index..].first_chunk().map_or(1, |&it| hit(it));
        // Test four positions at a time, to save branches.
        while let Some(block) = text[from..].first_chunk::<7>()
            && starts_at(block, 0) | starts_at(block, 1) | starts_at(block, 2) | starts_at(block, 3)
                == 0
        {
            from += 4;
        }
        while starts_at(text, from) == 0 {
            from += 1;
        }
        from
    }
}

/// Hashes the first three bytes, ignoring case.
#[inline]
fn hash(bytes: [u8; 4]) -> usize {
    let folded = u32::from_le_bytes(bytes) | 0x20_2020;
    // The factor's low byte is zero, so the fourth byte falls off the product.
    (folded.wrapping_mul(0x9e37_7900) >> (32 - HASH_BITS)) as usize
}

/// Maps a byte to one of 32 bits. A letter gets the same bit in either case.
#[inline]
fn bit(byte: u8) -> u32 {
    1 << (byte % 32)
}
