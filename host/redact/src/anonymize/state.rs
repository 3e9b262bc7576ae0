//! What an anonymizer knows. Its clones and streams all share one `State`.

use std::sync::Arc;

use parking_lot::Mutex;

use super::mapping::Tables;
use super::names::{LearnedNames, NameFinder};
use super::nodes::{Nodes, StandIn};
use super::{dashed, domains};
use crate::edit::Edit;

pub(super) struct State {
    pub(super) mapping: Tables,
    nodes: Nodes,
    names: Mutex<CachedNames>,
}

#[derive(Default)]
struct CachedNames {
    learned: LearnedNames,
    /// This is built from `learned` on first use, and again after `learned` has changed.
    finder: Option<Arc<NameFinder>>,
}

impl State {
    /// `others` are further names to replace like those of nodes.
    pub(super) fn new(node_names: &[String], others: &[(&str, StandIn)]) -> State {
        let mapping = Tables::default();
        State {
            nodes: Nodes::new(node_names, others, &mapping),
            mapping,
            names: Mutex::default(),
        }
    }

    pub(super) fn learn(&self, change: impl FnOnce(&mut LearnedNames)) {
        let mut names = self.names.lock();
        change(&mut names.learned);
        names.finder = None;
    }

    /// Returns a finder for the names learned so far.
    pub(super) fn name_finder(&self) -> Arc<NameFinder> {
        let CachedNames { learned, finder } = &mut *self.names.lock();
        let finder =
            finder.get_or_insert_with(|| Arc::new(NameFinder::new(learned, &self.mapping)));
        finder.clone()
    }

    /// Finds nodes, domains, and the addresses within host names.
    pub(super) fn find_hosts(&self, line: &[u8], edits: &mut Vec<Edit>) {
        self.nodes.find(line, edits);
        // An address at the start of a host name gets its own stand-in. One further in is replaced
        // along with the domain, so its edit must come later.
        let (leading, inner): (Vec<_>, Vec<_>) = dashed::find(line, &self.mapping)
            .into_iter()
            .partition(|edit| dashed::starts_host(line, edit.range.start));
        edits.extend(leading);
        domains::find(line, &self.mapping, edits);
        edits.extend(inner);
    }
}
