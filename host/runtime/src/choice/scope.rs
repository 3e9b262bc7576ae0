//! Keeps a run to the chosen nodes, whatever its plugins ask for.

use std::collections::BTreeSet;

use gather_bundle::Shard;
use gather_cluster::{Failure, Kind, PodSummary, gpu};

/// The nodes that this run covers. The default is all of them.
#[derive(Default)]
pub struct Chosen {
    nodes: Option<BTreeSet<String>>,
    shard: Option<Shard>,
}

/// Whether this run collects a node or a pod, and why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NodeScope {
    NotChosen,
    InOtherShard,
    Collected,
}

impl Chosen {
    pub(super) fn of(nodes: Option<BTreeSet<String>>, shard: Option<Shard>) -> Self {
        Self { nodes, shard }
    }

    /// Returns the nodes of all shards together, or `None` if the user made no choice.
    pub fn nodes(&self) -> Option<&BTreeSet<String>> {
        self.nodes.as_ref()
    }

    pub fn shard(&self) -> Option<Shard> {
        self.shard
    }

    /// Whether this run collects what belongs to no node. Only the first shard does.
    pub(crate) fn has_cluster_wide(&self) -> bool {
        self.shard.is_none_or(Shard::is_first)
    }

    pub(crate) fn has(&self, node: &str) -> bool {
        self.of_node(node) == NodeScope::Collected
    }

    pub(crate) fn check_node(&self, node: &str) -> Result<(), Failure> {
        self.of_node(node).check()
    }

    pub(crate) fn check_pod(&self, pod: &PodSummary) -> Result<(), Failure> {
        self.of_pod(pod).check()
    }

    pub(crate) fn of_node(&self, node: &str) -> NodeScope {
        if self.nodes.as_ref().is_some_and(|all| !all.contains(node)) {
            NodeScope::NotChosen
        } else if self.shard.is_some_and(|shard| !shard.has_node(node)) {
            NodeScope::InOtherShard
        } else {
            NodeScope::Collected
        }
    }

    pub(crate) fn of_pod(&self, pod: &PodSummary) -> NodeScope {
        match (is_cluster_wide(pod), self.has_cluster_wide()) {
            (false, _) => self.of_node(&pod.node),
            (true, false) => NodeScope::InOtherShard,
            (true, true) => NodeScope::Collected,
        }
    }
}

impl NodeScope {
    fn check(self) -> Result<(), Failure> {
        match self {
            Self::NotChosen => Err(Kind::NotChosen.because("its node was not chosen")),
            Self::InOtherShard => Err(in_other_shard()),
            Self::Collected => Ok(()),
        }
    }
}

pub(crate) fn in_other_shard() -> Failure {
    Kind::InOtherShard.because("another shard collects it")
}

/// The operator's pod and pods that have no node belong to the whole cluster.
fn is_cluster_wide(pod: &PodSummary) -> bool {
    pod.node.is_empty() || gpu::operator::is_own_pod(pod)
}
