//! The permission to send HTTP GET requests to ports of the target's pods.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::command::{default_timeout, duration_text};
use crate::{Pattern, Selector};

#[derive(Clone, Debug, Deserialize, Serialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Port {
    pub pods: Vec<Selector>,
    /// `None` allows any port.
    pub ports: Option<Vec<u16>>,
    /// Each pattern is matched against the path together with its query.
    pub paths: Vec<Pattern>,
    #[serde(default = "default_timeout", with = "duration_text")]
    pub timeout: Duration,
}

impl Port {
    pub(crate) fn allows(&self, labels: &BTreeMap<String, String>, port: u16, path: &str) -> bool {
        self.pods.iter().any(|selector| selector.matches(labels))
            && self.ports.as_ref().is_none_or(|all| all.contains(&port))
            && is_plain(path)
            && self.paths.iter().any(|pattern| pattern.matches(path))
    }

    /// Returns the requests that both entries allow, if there are any.
    pub(crate) fn common(&self, granted: &Self) -> Option<Self> {
        let ports = match (&self.ports, &granted.ports) {
            (ports, None) | (None, ports) => ports.clone(),
            (Some(ours), Some(theirs)) => Some(shared(ours, theirs)),
        };
        let common = Self {
            pods: shared(&self.pods, &granted.pods),
            ports,
            paths: shared(&self.paths, &granted.paths),
            timeout: self.timeout.min(granted.timeout),
        };
        (!common.is_empty()).then_some(common)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.pods.is_empty()
            || self.paths.is_empty()
            || self.ports.as_ref().is_some_and(Vec::is_empty)
    }
}

pub(crate) fn shared<T: Clone + PartialEq>(ours: &[T], theirs: &[T]) -> Vec<T> {
    let both = ours.iter().filter(|item| theirs.contains(item));
    both.cloned().collect()
}

/// A server would resolve `..` and `%2e` to a path other than the one that was matched.
fn is_plain(path: &str) -> bool {
    let before_query = path.split('?').next().unwrap_or_default();
    path.starts_with('/')
        && path.bytes().all(|b| b.is_ascii_graphic() && b != b'#')
        && !before_query.contains(['%', '\\'])
        && !before_query.split('/').any(|part| part == "..")
}
