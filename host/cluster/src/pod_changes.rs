//! Finds the pods in which a container has started or ended between two lists.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{Failure, List};

/// The state of each pod's containers in one list, as a hash for each pod.
pub(crate) struct KnownRuns(HashSet<u64>);

#[derive(Deserialize)]
struct Pod {
    metadata: Metadata,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
struct Metadata {
    uid: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    init_container_statuses: Vec<Container>,
    container_statuses: Vec<Container>,
    ephemeral_container_statuses: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: String,
    restart_count: u32,
    state: State,
    last_state: State,
}

#[derive(Default, Deserialize)]
struct State {
    running: Option<IgnoredAny>,
    terminated: Option<IgnoredAny>,
}

impl KnownRuns {
    pub(crate) fn of(pods: &List) -> Result<Self, Failure> {
        let mut known = HashSet::new();
        for index in pods.indices() {
            known.extend(pods.parse::<Pod>(index)?.runs());
        }
        Ok(Self(known))
    }

    /// Whether a container of the pod has started or ended since the list was fetched.
    pub(crate) fn has_changed(&self, pod_json: &str) -> Result<bool, Failure> {
        let runs = serde_json::from_str::<Pod>(pod_json)?.runs();
        Ok(runs.is_some_and(|runs| !self.0.contains(&runs)))
    }
}

impl Pod {
    /// Hashes the containers' states, or returns `None` if no container has run yet.
    fn runs(&self) -> Option<u64> {
        let status = &self.status;
        let groups = [
            &status.init_container_statuses,
            &status.container_statuses,
            &status.ephemeral_container_statuses,
        ];
        let run = |it: &'_ Container| {
            let is_running = it.state.running.is_some();
            let has_ended = it.state.terminated.or(it.last_state.terminated).is_some();
            (is_running || has_ended).then(|| (it.name.clone(), it.restart_count, is_running))
        };
        let runs = Vec::from_iter(groups.into_iter().flatten().filter_map(run));
        let mut hasher = DefaultHasher::new();
        (&self.metadata.uid, &runs).hash(&mut hasher);
        (!runs.is_empty()).then(|| hasher.finish())
    }
}
