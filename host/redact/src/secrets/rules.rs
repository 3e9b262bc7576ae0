//! Holds all rules, and picks those whose triggers occur in a line.

use super::names::{self, Kind};
use super::shapes::{self, Finder};
use super::site::Site;
use super::triggers::Triggers;
use super::{processes, random, unnamed};
use crate::edit::Edit;

/// A set of rules, with one bit for each shape and one each for `KERNEL`, `NAMES` and `PROCESSES`.
pub(super) type RuleSet = u128;

/// The rule for the kernel's command line.
const KERNEL: RuleSet = 1 << 125;

/// The rules for a value that follows a secret's name.
pub(super) const NAMES: RuleSet = 1 << 126;

/// The rules for the command lines of workloads.
pub(super) const PROCESSES: RuleSet = 1 << 127;

pub(super) struct Rules {
    pub(super) site: Site,
    finders: Vec<Finder>,
    triggers: Triggers,
    /// For each literal, the rules to apply.
    triggered: Vec<RuleSet>,
    /// The shapes that have no trigger.
    for_long_runs: RuleSet,
}

impl Rules {
    pub(super) fn new(site: Site) -> Rules {
        let finders = shapes::finders();
        assert!(finders.len() <= KERNEL.ilog2() as usize);
        let shapes = finders.iter().enumerate();
        let rules = shapes.map(|(index, finder)| (finder.shape.triggers, 1 << index));
        let site_names = site.names.iter().map(String::as_str);
        let names = Vec::from_iter(site_names.chain(names::TRIGGERS.split(' ')));
        let others = [
            (&names[..], NAMES),
            (unnamed::TRIGGERS, KERNEL),
            (processes::TRIGGERS, PROCESSES),
        ];
        let rules = Vec::from_iter(rules.chain(others));
        let literals = Vec::from_iter(rules.iter().flat_map(|rule| rule.0).copied());
        // Of the literals that start at one place, the search reports only the longest.
        let rules_of = |literal: &&str| {
            let starts = |triggers: &[&str]| triggers.iter().any(|it| literal.starts_with(it));
            let rules = rules.iter().filter(|(triggers, _)| starts(triggers));
            rules.map(|(_, bit)| bit).sum::<RuleSet>()
        };
        let untriggered = rules.iter().filter(|(triggers, _)| triggers.is_empty());
        Rules {
            for_long_runs: untriggered.map(|(_, bit)| bit).sum(),
            triggered: literals.iter().map(rules_of).collect(),
            triggers: Triggers::new(&literals),
            finders,
            site,
        }
    }

    /// Returns how many bytes come before the first trigger, shell trace or long run of letters and
    /// digits.
    pub(super) fn before_trigger(&self, text: &[u8]) -> usize {
        let end = self.triggers.find(text, 0).map_or(text.len(), |it| it.0);
        let end = unnamed::next_trace(&text[..end]).unwrap_or(end);
        random::next_long_run(&text[..end], 0).map_or(end, |run| run.start)
    }

    /// Returns the offset of the first trigger at or after `from`, and the rules that it triggers.
    pub(super) fn next_trigger(&self, line: &[u8], from: usize) -> Option<(usize, RuleSet)> {
        let (start, literal) = self.triggers.find(line, from)?;
        Some((start, self.triggered[literal]))
    }

    pub(super) fn find_shapes(&self, line: &[u8], triggered: RuleSet, edits: &mut Vec<Edit>) {
        let mut shapes = triggered & !(KERNEL | NAMES | PROCESSES);
        if triggered & KERNEL != 0 || unnamed::next_trace(line).is_some() {
            unnamed::find_in_commands(line, edits);
        }
        if random::next_long_run(line, 0).is_some() {
            unnamed::find_long_words(line, edits);
            shapes |= self.for_long_runs;
        }
        while shapes != 0 {
            self.finders[shapes.trailing_zeros() as usize].find(line, edits);
            shapes &= shapes - 1;
        }
    }

    /// Whether no rule can apply anywhere in the text.
    pub(super) fn ignores(&self, text: &str) -> bool {
        self.site.patterns.is_empty() && self.before_trigger(text.as_bytes()) == text.len()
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
