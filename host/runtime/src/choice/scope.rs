//! Keeps a run to the chosen nodes, whatever its plugins ask for.

use std::collections::{BTreeSet, HashMap};

use gather_bundle::Shard;
use gather_cluster::{Failure, Kind, NodeSummary, PodSummary};

use super::is_cluster_wide;

pub(crate) const LEFT_OUT: &str = "its node was not chosen";
const IN_OTHER_SHARD: &str = "another shard collects it";

/// By default, every node.
#[derive(Default)]
pub struct Chosen {
    nodes: Option<BTreeSet<String>>,
    shard: Option<Shard>,
    /// Of each node, and each pod of a target.
    by_name: HashMap<String, Fate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fate {
    LeftOut,
    InOtherShard,
    Collected,
}

impl Chosen {
    pub(super) fn of<'a>(
        chosen: Option<BTreeSet<String>>,
        shard: Option<Shard>,
        nodes: &[NodeSummary],
        pods: impl Iterator<Item = &'a PodSummary>,
    ) -> Self {
        let mut this = Self {
            nodes: chosen,
            shard,
            by_name: HashMap::new(),
        };
        let nodes = nodes
            .iter()
            .map(|n| (n.name.clone(), this.of_node(&n.name)));
        let pods = pods.map(|pod| (pod.name.clone(), this.of_pod(pod)));
        this.by_name = nodes.chain(pods).collect();
        this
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

    /// That of the longest name of a node or pod in the path, if there is one.
    /// `patterns` are the plugin's own: a node called `gpu` must not cost `gpu_nodes.status`.
    pub(crate) fn of_path(&self, path: &str, patterns: &[String]) -> Option<Fate> {
        if self.by_name.is_empty() {
            return None;
        }
        let count = |text: &str, name: &str| words(text).filter(|word| *word == name).count();
        let is_fixed_text =
            |name: &str| patterns.iter().any(|p| count(p, name) >= count(path, name));
        let known = words(path).filter_map(|word| self.by_name.get_key_value(word));
        let named = known.filter(|(name, _)| !is_fixed_text(name));
        let longest = named.max_by_key(|(name, fate)| (name.len(), **fate));
        longest.map(|(_, fate)| *fate)
    }

    fn of_node(&self, node: &str) -> Fate {
        if self.nodes.as_ref().is_some_and(|all| !all.contains(node)) {
            Fate::LeftOut
        } else if self.shard.is_some_and(|shard| !shard.has_node(node)) {
            Fate::InOtherShard
        } else {
            Fate::Collected
        }
    }

    fn of_pod(&self, pod: &PodSummary) -> Fate {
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

pub(crate) fn is_in_other_shard(failure: &Failure) -> bool {
    failure.kind == Kind::Declined && failure.message == IN_OTHER_SHARD
}

/// Every stretch of the path that could be a name. One without a digit could be any word, so it
/// must fill a part of the path but for its file extension.
fn words(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '_']).flat_map(|part| {
        let marks = move || part.match_indices(['-', '.']).map(|(at, _)| at);
        let starts = std::iter::once(0).chain(marks().map(|at| at + 1));
        starts.flat_map(move |start| {
            let ends = marks().chain([part.len()]).filter(move |end| *end > start);
            ends.filter_map(move |end| {
                let word = &part[start..end];
                let fills = start == 0 && !part[end..].starts_with('-');
                (fills || word.contains(|c: char| c.is_ascii_digit())).then_some(word)
            })
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_belongs_to_the_longest_name_in_it() {
        let names = [
            ("n1", Fate::LeftOut),
            ("n1.lan", Fate::Collected),
            ("gpu", Fate::LeftOut),
            ("worker", Fate::LeftOut),
        ];
        let chosen = Chosen {
            by_name: names.map(|(name, is)| (name.to_owned(), is)).into(),
            ..Chosen::default()
        };
        let patterns = ["gpu_nodes.status".to_owned(), "gpu_usage_*.log".to_owned()];
        for (path, left_out) in [
            ("nodes/n1/dmesg.log", true),
            ("acme/log-of-n1.txt", true),
            ("gpu_usage_gpu.log", true),
            ("gpu_usage_worker.log", true),
            ("gpu_usage_n1.lan.log", false),
            ("gpu_usage_n10.log", false),
            ("gpu_nodes.status", false),
            ("ds_nfd-worker.descr", false),
        ] {
            let fate = chosen.of_path(path, &patterns);
            assert_eq!(fate == Some(Fate::LeftOut), left_out, "{path}");
        }
    }
}
