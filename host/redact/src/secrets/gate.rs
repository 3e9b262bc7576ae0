//! The search for triggers, which is all that most lines ever meet.

use aho_corasick::{AhoCorasick, MatchKind};

use super::random::next_long_run;

/// A vectorised search handles this many literals at full speed.
const LITERALS_PER_SEARCH: usize = 32;

pub(super) struct Gate {
    /// Lower case only: ignoring case would turn off the vectorised search.
    searches: Vec<AhoCorasick>,
}

impl Gate {
    pub(super) fn new(literals: &[&str]) -> Gate {
        let mut sorted = literals.to_vec();
        sorted.sort_unstable();
        // A literal that holds another can never be the only one in a line.
        sorted.dedup();
        sorted.retain(|long| !literals.iter().any(|it| it != long && long.contains(it)));
        // A search compares only as many first bytes as its shortest literal has, so the long ones
        // meet far fewer false starts on their own.
        let (short, long): (Vec<&str>, _) = sorted.iter().partition(|text| text.len() < 4);
        let groups = long.chunks(LITERALS_PER_SEARCH).chain([&short[..]]);
        let searches = groups.map(search_for).collect();
        Gate { searches }
    }

    /// How many bytes are known to be free of triggers. `lower` is `text` in lower case.
    pub(super) fn before_trigger(&self, text: &[u8], lower: &[u8]) -> usize {
        let mut end = text.len();
        for search in &self.searches {
            end = search.find(&lower[..end]).map_or(end, |it| it.start());
        }
        next_long_run(&text[..end], 0).map_or(end, |run| run.start)
    }
}

pub(super) fn search_for(literals: &[&str]) -> AhoCorasick {
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(literals)
        .expect("an automaton has room for two billion states")
}
