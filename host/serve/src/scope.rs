//! The namespace and selectors that narrow a list.

use gather_policy::Selector;

use crate::fields::Term;

/// Selects some of the objects of a kind.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub(crate) namespace: Option<String>,
    pub(crate) labels: Option<Selector>,
    pub(crate) fields: Vec<Term>,
}

impl Scope {
    /// Returns the value that the field selector requires `field` to have.
    pub(crate) fn required(&self, field: &str) -> Option<&str> {
        let term = self.fields.iter().find(|t| t.field == field && !t.negated);
        term.map(|term| term.value.as_str())
    }
}
