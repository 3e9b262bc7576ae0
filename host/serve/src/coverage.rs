//! Tells "the cluster had none" from "the bundle has none", and puts the latter into words.

use crate::scope::Scope;

/// What is known of how the objects of one kind were collected.
pub(crate) struct Coverage {
    expected: bool,
    pub(crate) parts: Vec<Part>,
    pub(crate) failure: Option<String>,
    /// The cluster does not have the kind.
    pub(crate) absent: bool,
    /// Even a single object is not what the cluster held.
    pub(crate) rebuilt: bool,
}

pub(crate) enum Part {
    /// All that matched.
    List(Scope),
    /// All that matched and concerned a node that the bundle has.
    OfHeldNodes(Scope, &'static str),
    /// Nothing follows from an object's absence here.
    Partial(String),
}

impl Coverage {
    pub(crate) fn new(expected: bool) -> Self {
        Self {
            expected,
            parts: Vec::new(),
            failure: None,
            absent: false,
            rebuilt: false,
        }
    }

    pub(crate) fn add(&mut self, part: Part) {
        self.parts.push(part);
    }

    pub(crate) fn fail(&mut self, why: String) {
        self.failure = Some(why);
    }

    pub(crate) fn has_lists(&self) -> bool {
        !self.parts.is_empty()
    }

    pub(crate) fn is_advertised(&self) -> bool {
        self.has_lists() || self.failure.is_some() || self.expected && !self.absent
    }
}
