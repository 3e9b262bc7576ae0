//! Where a command runs: in a place that the host knows how to reach, or through the plugin's own route.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Name, Selector};

/// The value of `on`. The host chooses the pod that leads there.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    /// The node's own files and programs, as root.
    Node,
    /// Wherever the GPU driver's programs and libraries are installed.
    Driver,
}

/// A way into pods that the plugin chooses itself. Routes with the same name are tried in order.
#[derive(Clone, Debug, Deserialize, Serialize, PartialEq)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Route {
    pub name: Name,
    pub pods: Vec<Selector>,
    /// An empty list means the pod's default container.
    #[serde(default)]
    pub containers: Vec<Name>,
    /// Uses the default container of a pod that has none of `containers`.
    #[serde(default)]
    pub or_default_container: bool,
    #[serde(default)]
    pub prefix: Vec<String>,
}

/// What a name stands for when a plugin passes it to the `exec` interface.
#[derive(Debug)]
pub enum Destination<'a> {
    Place(Place),
    Routes(Vec<&'a Route>),
}

/// A manifest entry that has either `on` or `route`. Parsing refuses one with both or neither.
pub trait Placed {
    fn on(&self) -> Option<Place>;
    fn route(&self) -> Option<&Name>;

    /// The name of its place or its route.
    fn destination(&self) -> &str {
        let route = self.route().map(Name::as_str);
        route.or(self.on().map(Place::as_str)).unwrap_or_default()
    }
}

impl Place {
    pub const ALL: [Self; 2] = [Self::Node, Self::Driver];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Driver => "driver",
        }
    }
}

impl Route {
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.pods.iter().any(|selector| selector.matches(labels))
    }
}
