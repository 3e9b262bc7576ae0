//! Names that have no shape of their own. Once they are learnt they are found in any text.

use std::collections::BTreeMap;

use aho_corasick::AhoCorasick;

use super::mapping::{Kind, Tables};
use super::paths;
use super::tenants::{Places, Sightings};
use super::vocabulary::is_distinctive;
use crate::edit::Edit;
use crate::text::{at, starts_word};

/// What has been learnt so far.
#[derive(Default)]
pub(super) struct Learnt {
    pub(super) tenants: Sightings,
    others: BTreeMap<String, Kind>,
}

impl Learnt {
    pub(super) fn add(&mut self, name: &str, kind: Kind) {
        add(&mut self.others, name, kind);
    }
}

fn add(names: &mut BTreeMap<String, Kind>, name: &str, kind: Kind) {
    let known = names.entry(name.to_owned()).or_insert(kind);
    *known = kind.min(*known);
}

pub(super) struct Names {
    finder: AhoCorasick,
    /// In the order of the finder's patterns.
    names: Vec<Name>,
    places: Places,
}

struct Name {
    kind: Kind,
    is_distinctive: bool,
    stand_in: String,
}

impl Names {
    pub(super) fn new(learnt: &Learnt, mapping: &Tables) -> Names {
        let mut kinds = learnt.others.clone();
        for (name, kind) in learnt.tenants.names() {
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
        Names {
            finder,
            names: kinds.iter().map(name).collect(),
            places: learnt.tenants.places(),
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
                Kind::Namespace => self.places.is_namespace(line, range.clone()),
                _ => self.places.is_pod(line, range.clone()),
            };
            if is_meant {
                edits.push(Edit::replace(range, name.stand_in.clone()));
            }
        }
    }
}
