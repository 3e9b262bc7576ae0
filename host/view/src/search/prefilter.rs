//! Finds the lines that are worth trying, with one automaton for the literals of all patterns.

use std::collections::BTreeMap;

use aho_corasick::Anchored;
use aho_corasick::automaton::{Automaton, StateID};
use aho_corasick::dfa::DFA;
use memchr::memchr;

use super::patterns::Patterns;

/// Each step of an automaton waits for the memory access of the step before. A core overlaps
/// those waits if it walks several parts of the text side by side.
const LANES: usize = 6;

pub(super) struct Prefilter {
    automaton: DFA,
    start: StateID,
    /// For each of the automaton's literals, the patterns that need it.
    owners: Vec<Vec<u32>>,
}

/// A position where one or more literals end.
#[derive(Clone, Copy)]
pub(super) struct LiteralMatch {
    pub(super) last_byte: usize,
    state: StateID,
}

impl Prefilter {
    pub(super) fn of(patterns: &Patterns) -> Result<Self, String> {
        let mut owners: BTreeMap<&[u8], Vec<u32>> = BTreeMap::new();
        for (number, pattern) in (0..).zip(&patterns.each) {
            for literal in pattern.literals.iter().flatten() {
                owners.entry(literal).or_default().push(number);
            }
        }
        let automaton = DFA::builder()
            .ascii_case_insensitive(true)
            .prefilter(false)
            .build(owners.keys())
            .map_err(|error| error.to_string())?;
        let start = automaton.start_state(Anchored::No);
        Ok(Self {
            start: start.map_err(|error| error.to_string())?,
            automaton,
            owners: owners.into_values().collect(),
        })
    }

    /// Returns the positions where literals end, in the order of the text.
    pub(super) fn matches(&self, text: &[u8]) -> Vec<LiteralMatch> {
        let mut matches = Vec::new();
        let mut step = |state: &mut StateID, last_byte: usize| {
            *state = self
                .automaton
                .next_state(Anchored::No, *state, text[last_byte]);
            if self.automaton.is_match(*state) {
                let state = *state;
                matches.push(LiteralMatch { last_byte, state });
            }
        };
        let bounds: [usize; LANES + 1] = std::array::from_fn(|lane| lane_start(text, lane));
        let lengths = bounds.windows(2).map(|lane| lane[1] - lane[0]);
        let shortest = lengths.min().unwrap_or_default();
        let mut states = [self.start; LANES];
        for offset in 0..shortest {
            for lane in 0..LANES {
                step(&mut states[lane], bounds[lane] + offset);
            }
        }
        for lane in 0..LANES {
            for at in bounds[lane] + shortest..bounds[lane + 1] {
                step(&mut states[lane], at);
            }
        }
        matches.sort_unstable_by_key(|found| found.last_byte);
        matches
    }

    /// Returns the patterns that require one of the literals which end here.
    pub(super) fn patterns(
        &self,
        LiteralMatch { state, .. }: LiteralMatch,
    ) -> impl Iterator<Item = u32> {
        let literals = (0..self.automaton.match_len(state))
            .map(move |index| self.automaton.match_pattern(state, index));
        literals.flat_map(|literal| self.owners[literal].iter().copied())
    }
}

/// Returns where a lane starts. That is always at the start of a line, so no literal is split.
fn lane_start(text: &[u8], lane: usize) -> usize {
    match text.len() * lane / LANES {
        0 => 0,
        near => memchr(b'\n', &text[near..]).map_or(text.len(), |newline| near + newline + 1),
    }
}
