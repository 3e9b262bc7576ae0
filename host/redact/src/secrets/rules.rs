//! All rules, and which of them a line's triggers call for.

use aho_corasick::{AhoCorasick, Input};

use super::gate::{Gate, search_for};
use super::names::{self, Kind};
use super::shapes::{self, Finder};
use super::site::Site;
use super::{processes, random};
use crate::edit::Edit;

/// A bit for each shape, and `PROCESSES`.
pub(super) type RuleSet = u64;

/// The rules for the command lines of workloads.
pub(super) const PROCESSES: RuleSet = 1 << 63;

pub(super) struct Rules {
    pub(super) site: Site,
    pub(super) gate: Gate,
    finders: Vec<Finder>,
    /// The triggers of all rules, in lower case.
    literals: AhoCorasick,
    /// For each literal, the rules to apply.
    triggered: Vec<RuleSet>,
}

impl Rules {
    pub(super) fn new(site: Site) -> Rules {
        let finders = shapes::finders();
        assert!(finders.len() <= PROCESSES.ilog2() as usize);
        let shapes = finders.iter().enumerate();
        let rules = shapes.map(|(index, finder)| (finder.shape.triggers, 1 << index));
        let rules = Vec::from_iter(rules.chain([(processes::TRIGGERS, PROCESSES)]));
        let mut literals = Vec::from_iter(rules.iter().flat_map(|rule| rule.0).copied());
        literals.extend(site.names.iter().map(String::as_str));
        literals.extend(names::TRIGGERS.split(' '));
        // Of the literals that start at one place, the search reports only the longest.
        let rules_of = |literal: &&str| {
            let starts = |triggers: &[&str]| triggers.iter().any(|it| literal.starts_with(it));
            let rules = rules.iter().filter(|(triggers, _)| starts(triggers));
            rules.map(|(_, bit)| bit).sum::<RuleSet>()
        };
        Rules {
            gate: Gate::new(&literals),
            triggered: literals.iter().map(rules_of).collect(),
            literals: search_for(&literals),
            finders,
            site,
        }
    }

    /// The first trigger at or after `from` in a lower-cased line.
    pub(super) fn next_trigger(&self, lower: &[u8], from: usize) -> Option<(usize, RuleSet)> {
        let found = self.literals.find(Input::new(lower).range(from..))?;
        Some((found.start(), self.triggered[found.pattern().as_usize()]))
    }

    pub(super) fn find_shapes(&self, line: &[u8], triggered: RuleSet, edits: &mut Vec<Edit>) {
        let has_long_run = random::next_long_run(line, 0).is_some();
        if has_long_run {
            random::find(line, edits);
        }
        for (index, finder) in self.finders.iter().enumerate() {
            if triggered & (1 << index) != 0 || (has_long_run && finder.shape.triggers.is_empty()) {
                finder.find(line, edits);
            }
        }
    }

    /// Whether no rule can apply anywhere in the text.
    pub(super) fn ignores(&self, text: &str) -> bool {
        let text = text.as_bytes();
        self.site.patterns.is_empty()
            && self.gate.before_trigger(text, &text.to_ascii_lowercase()) == text.len()
    }

    pub(super) fn kind_of(&self, name: &[u8]) -> Option<Kind> {
        if is_listed(name, &self.site.keep) {
            None
        } else if is_listed(name, &self.site.names) {
            Some(Kind::Password)
        } else {
            names::kind_of(name)
        }
    }
}

/// A listed name also matches as a flag, and after a prefix such as `example.com/`.
fn is_listed(name: &[u8], list: &[String]) -> bool {
    list.iter().any(|entry| {
        let Some(start) = name.len().checked_sub(entry.len()) else {
            return false;
        };
        let (prefix, rest) = name.split_at(start);
        rest.eq_ignore_ascii_case(entry.as_bytes())
            && (matches!(prefix, b"" | b"-" | b"--") || matches!(prefix, [.., b'/' | b'.']))
    })
}
