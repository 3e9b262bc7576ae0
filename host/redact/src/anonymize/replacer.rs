//! The second pass over a file, which replaces identities with their stand-ins.

use std::sync::Arc;

use super::mapping::Kind;
use super::names::NameFinder;
use super::state::State;
use super::{addresses, cloud, emails, serials};
use crate::edit::{Edit, Editor, Piece};

pub(super) struct Replacer {
    state: Arc<State>,
    names: Arc<NameFinder>,
}

impl Replacer {
    pub(super) fn new(state: Arc<State>) -> Replacer {
        let names = state.name_finder();
        Replacer { state, names }
    }
}

impl Editor for Replacer {
    /// The order of the rules matters: of two edits of the same range, the first wins.
    fn edit(&mut self, piece: Piece<'_>, edits: &mut Vec<Edit>) {
        let (line, mapping) = (piece.bytes, &self.state.mapping);
        self.state.find_hosts(line, edits);
        let ambiguous = addresses::find(line, mapping, edits);
        edits.extend(ambiguous.into_iter().filter_map(|it| it.edit(mapping)));
        edits.extend(serials::learn(line, mapping));
        serials::find(line, mapping, edits);
        self.names.find(line, edits);

        let ids = cloud::find(line).into_iter().map(|id| (id, Kind::Cloud));
        let users = emails::find(line).map(|email| (email.user, Kind::User));
        for (range, kind) in ids.chain(users) {
            let name = String::from_utf8_lossy(&line[range.clone()]);
            edits.push(Edit::replace(range, mapping.name(&name, kind)));
        }
    }

    fn drops_uninspected(&self) -> bool {
        true
    }
}
