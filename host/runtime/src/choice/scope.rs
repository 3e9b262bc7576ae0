//! Keeps a run to the chosen nodes, whatever its plugins ask for.

use std::collections::BTreeSet;

use gather_bundle::Shard;
use gather_cluster::{Failure, Kind, PodSummary};

use super::is_cluster_wide;

pub(crate) const LEFT_OUT: &str = "its node was not chosen";
const IN_OTHER_SHARD: &str = "another shard collects it";

/// By default, every node.
#[derive(Default)]
pub struct Chosen {
    nodes: Option<BTreeSet<String>>,
    shard: Option<Shard>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    LeftOut,
    InOtherShard,
    Collected,
}

impl Chosen {
    pub(super) fn of(nodes: Option<BTreeSet<String>>, shard: Option<Shard>) -> Self {
        Self { nodes, shard }
    }

    /// `None` if the user made no choice. All shards of a run have the same.
    pub fn nodes(&self) -> Option<&BTreeSet<String>> {
        self.nodes.as_ref()
    }

    pub fn shard(&self) -> Option<Shard> {
        self.shard
    }

    pub(crate) fn has_cluster_wide(&self) -> bool {
        self.shard.is_none_or(Shard::is_first)
    }

    pub(crate) fn has(&self, node: &str) -> bool {
        self.of_node(node) == Fate::Collected
    }

    pub(crate) fn check_node(&self, node: &str) -> Result<(), Failure> {
        self.of_node(node).check()
    }

    pub(crate) fn check_pod(&self, pod: &PodSummary) -> Result<(), Failure> {
        self.of_pod(pod).check()
    }

    pub(crate) fn of_node(&self, node: &str) -> Fate {
        if self.nodes.as_ref().is_some_and(|all| !all.contains(node)) {
            Fate::LeftOut
        } else if self.shard.is_some_and(|shard| !shard.has_node(node)) {
            Fate::InOtherShard
        } else {
            Fate::Collected
        }
    }

    pub(crate) fn of_pod(&self, pod: &PodSummary) -> Fate {
        match (is_cluster_wide(pod), self.has_cluster_wide()) {
            (false, _) => self.of_node(&pod.node),
            (true, false) => Fate::InOtherShard,
            (true, true) => Fate::Collected,
        }
    }
}

impl Fate {
    fn check(self) -> Result<(), Failure> {
        match self {
            Self::LeftOut => Err(Kind::Declined.because(LEFT_OUT)),
            Self::InOtherShard => Err(in_other_shard()),
            Self::Collected => Ok(()),
        }
    }
}

pub(crate) fn in_other_shard() -> Failure {
    Kind::Declined.because(IN_OTHER_SHARD)
}

pub(crate) fn is_out_of_scope(failure: &Failure) -> bool {
    failure.kind == Kind::Declined && [LEFT_OUT, IN_OTHER_SHARD].contains(&&*failure.message)
}
