//! Records how each kind was collected, to tell "the cluster had none" from "the bundle has none".

use crate::scope::Scope;

/// What is known of how the objects of one kind were collected.
pub(crate) struct Coverage {
    expected: bool,
    pub(crate) parts: Vec<Part>,
    pub(crate) failure: Option<String>,
    /// The cluster does not have the kind.
    pub(crate) absent: bool,
    /// The objects were rebuilt from text, so even a single one differs from what the cluster held.
    pub(crate) rebuilt: bool,
}

pub(crate) enum Part {
    /// The bundle has every object in this scope.
    List(Scope),
    /// The bundle has the objects in this scope that concern one of its nodes. The text describes
    /// them.
    OfHeldNodes(Scope, &'static str),
    /// The bundle has some objects, which the text describes. Others may have existed.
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
