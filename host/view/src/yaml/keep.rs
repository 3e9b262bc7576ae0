//! Describes which parts of an object to keep.

use std::collections::BTreeMap;

const ANY: &str = "*";
/// Objects are not parsed any deeper than this.
pub(super) const MAX_DEPTH: usize = 100;

#[derive(Clone, Debug, Default)]
pub(super) enum Keep {
    #[default]
    All,
    Only(BTreeMap<String, Keep>),
}

impl Keep {
    pub(super) fn of(pointers: &[String]) -> Self {
        let mut keep = Self::Only(BTreeMap::new());
        for pointer in pointers {
            keep.add(&mut tokens(pointer));
        }
        keep
    }

    fn add(&mut self, tokens: &mut dyn Iterator<Item = String>) {
        match (tokens.next(), &mut *self) {
            (_, Self::All) => {}
            (None, _) => *self = Self::All,
            (Some(token), Self::Only(parts)) => {
                // A pointer to one array item keeps all items, so that the item stays at its index.
                let token = token.parse::<usize>().map_or(token, |_| ANY.to_owned());
                let nothing = Self::Only(BTreeMap::new());
                parts.entry(token).or_insert(nothing).add(tokens);
            }
        }
    }

    pub(super) fn field(&self, key: &str) -> Option<&Self> {
        match self {
            Self::All => Some(self),
            Self::Only(parts) => parts.get(key).or_else(|| parts.get(ANY)),
        }
    }

    pub(super) fn items(&self) -> Option<&Self> {
        self.field(ANY)
    }
}

/// Returns the steps of a JSON pointer.
pub(super) fn tokens(pointer: &str) -> impl Iterator<Item = String> {
    let steps = pointer.split('/').skip(1).take(MAX_DEPTH);
    steps.map(|token| token.replace("~1", "/").replace("~0", "~"))
}
