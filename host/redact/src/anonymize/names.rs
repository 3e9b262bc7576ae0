//! Finds learned names in any text. Unlike addresses, they cannot be recognized by their form.

use std::collections::BTreeMap;

use aho_corasick::AhoCorasick;

use super::mapping::{Kind, Tables};
use super::paths;
use super::tenants::{Mentions, NameContext};
use super::vocabulary::is_distinctive;
use crate::edit::Edit;
use crate::text::{at, starts_word};

/// The names that the first pass has found so far.
#[derive(Default)]
pub(super) struct LearnedNames {
    pub(super) tenants: Mentions,
    others: BTreeMap<String, Kind>,
}

impl LearnedNames {
    pub(super) fn add(&mut self, name: &str, kind: Kind) {
        add(&mut self.others, name, kind);
    }
}

fn add(names: &mut BTreeMap<String, Kind>, name: &str, kind: Kind) {
    let known = names.entry(name.to_owned()).or_insert(kind);
    *known = kind.min(*known);
}

pub(super) struct NameFinder {
    finder: AhoCorasick,
    /// One entry for each of the finder's patterns, in the same order.
    names: Vec<Name>,
    context: NameContext,
}

struct Name {
    kind: Kind,
    is_distinctive: bool,
    stand_in: String,
}

impl NameFinder {
    pub(super) fn new(learned: &LearnedNames, mapping: &Tables) -> NameFinder {
        let mut kinds = learned.others.clone();
        for (name, kind) in learned.tenants.names() {
            add(&mut kinds, name, kind);
        }
        let finder = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(kinds.keys())
            .expect("an automaton has room for two billion states");
        let name = |(text, &kind): (&String, &Kind)| Name {
            kind,
            is_distinctive: is_distinctive(text),
            stand_in: mapping.name(text, kind),
        };
        NameFinder {
            finder,
            names: kinds.iter().map(name).collect(),
            context: learned.tenants.context(),
        }
    }

    /// Where one name contains another, both are found and the longer edit wins.
    pub(super) fn find(&self, line: &[u8], edits: &mut Vec<Edit>) {
        if self.names.is_empty() {
            return;
        }
        for found in self.finder.find_overlapping_iter(line) {
            let (name, range) = (&self.names[found.pattern().as_usize()], found.range());
            if name.kind == Kind::Path {
                if paths::is_whole(line, range.start, range.end) {
                    edits.push(Edit::replace(range, name.stand_in.clone()));
                }
                continue;
            }
            if !starts_word(line, range.start) || at(line, range.end).is_ascii_alphanumeric() {
                continue;
            }
            let is_meant = match name.kind {
                Kind::Cloud | Kind::User => true,
                // Kubernetes has no capitals in names, so `Falcon` is not the namespace `falcon`.
                _ if line[range.clone()].iter().any(u8::is_ascii_uppercase) => false,
                _ if name.is_distinctive => true,
                Kind::Namespace => self.context.is_namespace(line, range.clone()),
                _ => self.context.is_pod(line, range.clone()),
            };
            if is_meant {
                edits.push(Edit::replace(range, name.stand_in.clone()));
            }
        }
    }
}
