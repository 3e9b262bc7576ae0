//! Resolves the user's flags to a set of nodes.

use std::collections::BTreeSet;

use gather_bundle::Shard;
use gather_cluster::{Area, Cluster, Failure, NodeSummary};
use gather_policy::Selector;

use super::sample;
use super::scope::Chosen;

/// The flags that choose nodes. A node must pass all of them.
#[derive(Default)]
pub struct Choice {
    pub names: Vec<String>,
    pub selector: Option<Selector>,
    pub sample: Option<usize>,
    pub shard: Option<Shard>,
    /// The nodes that the resumed or replayed run was limited to. They may no longer exist.
    pub earlier: BTreeSet<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ChoiceError {
    #[error("there is no node {0:?}; `kubectl get nodes` lists them")]
    UnknownNode(String),
    #[error("no {0} has the labels {1:?}; `kubectl get nodes --show-labels` lists them")]
    NoMatch(&'static str, String),
    #[error("cannot choose nodes by their labels ({0}); name them with --node")]
    Unlisted(Failure),
}

impl Choice {
    pub async fn apply(&self, cluster: &Cluster, targets: &[Area]) -> Result<Chosen, ChoiceError> {
        let narrows = !self.names.is_empty() || self.selector.is_some() || self.sample.is_some();
        if !narrows {
            let earlier = Some(self.earlier.clone()).filter(|nodes| !nodes.is_empty());
            return Ok(Chosen::of(earlier, self.shard));
        }
        let (mut pods, mut sick) = (Vec::new(), BTreeSet::new());
        for target in BTreeSet::from_iter(targets) {
            // The plugin that needs this list reports its failure.
            pods.extend(cluster.pods(target).await);
            sick.extend(cluster.sick_nodes(target).await.iter().cloned());
        }
        let pods = Vec::from_iter(pods.iter().flat_map(|pods| pods.values()));
        let hosts: BTreeSet<&str> = pods.iter().map(|pod| pod.node.as_str()).collect();
        let nodes = match cluster.nodes().await {
            Ok(nodes) => nodes,
            Err(failure) if self.selector.is_some() => return Err(ChoiceError::Unlisted(failure)),
            // A user who may not list nodes still gets those that the pods name.
            Err(_) => Vec::from_iter(hosts.iter().filter(|n| !n.is_empty()).map(named)).into(),
        };

        let mut chosen = self.narrow(&nodes)?;
        if let Some(size) = self.sample {
            let has_gpus = chosen.iter().any(|node| cluster.is_gpu_node(node));
            chosen.retain(|node| match has_gpus {
                true => cluster.is_gpu_node(node),
                false => hosts.contains(node.name.as_str()),
            });
            chosen = sample::of(chosen, &sick, size);
        }
        let mut chosen = BTreeSet::from_iter(chosen.iter().map(|node| node.name.clone()));
        // Keep the earlier nodes beside the new ones, or their gaps would be forgotten.
        if !chosen.is_subset(&self.earlier) {
            chosen.extend(self.earlier.iter().cloned());
        }
        Ok(Chosen::of(Some(chosen), self.shard))
    }

    fn narrow<'a>(&self, all: &'a [NodeSummary]) -> Result<Vec<&'a NodeSummary>, ChoiceError> {
        let is_unknown = |name: &&String| all.iter().all(|node| node.name != **name);
        if let Some(name) = self.names.iter().find(is_unknown) {
            return Err(ChoiceError::UnknownNode(name.clone()));
        }
        let mut nodes = Vec::from_iter(all);
        nodes.retain(|node| self.names.is_empty() || self.names.contains(&node.name));
        let Some(selector) = &self.selector else {
            return Ok(nodes);
        };
        nodes.retain(|node| selector.matches(&node.labels));
        let among = match self.names.is_empty() {
            true => "node",
            false => "node that --node names",
        };
        match nodes.is_empty() {
            true => Err(ChoiceError::NoMatch(among, selector.as_str().to_owned())),
            false => Ok(nodes),
        }
    }
}

fn named(name: &&str) -> NodeSummary {
    NodeSummary {
        name: (*name).to_owned(),
        ..NodeSummary::default()
    }
}
