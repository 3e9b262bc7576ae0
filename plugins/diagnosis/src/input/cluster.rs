//! The cluster as far as the bundle shows it, and the questions that several checks ask of it.

use std::collections::BTreeMap;

use gather_kube::time::{DAY, MINUTE};

use super::controllers::{DaemonSet, Resource};
use super::events::Event;
use super::files::Files;
use super::nodes::Node;
use super::pods::{Container, Pod};
use super::workloads::Workload;
use crate::layer::Layer;

pub(crate) struct Cluster {
    pub(crate) files: Files,
    /// When the bundle was collected. If it does not say, this is the latest time found in it.
    pub(crate) now: Option<i64>,
    /// The GPU nodes, by name.
    pub(crate) nodes: BTreeMap<String, Node>,
    pub(crate) pods: Vec<Pod>,
    pub(crate) daemon_sets: Vec<DaemonSet>,
    /// ClusterPolicies, NVIDIADrivers and GPUClusters.
    pub(crate) resources: Vec<Resource>,
    /// Whether the bundle shows that no GPU Operator is installed.
    pub(crate) lacks_operator: bool,
    pub(crate) events: Vec<Event>,
    pub(crate) workloads: Vec<Workload>,
    pub(super) pod_by_name: BTreeMap<String, usize>,
}

impl Cluster {
    pub(crate) fn pod_index(&self, name: &str) -> Option<usize> {
        self.pod_by_name.get(name).copied()
    }

    pub(crate) fn daemon_set_index(&self, name: &str) -> Option<usize> {
        self.daemon_sets.iter().position(|it| it.name == name)
    }

    /// Whether this is a device plugin or an exporter on a node that is not a GPU node. Without the
    /// operator they run on every node, and complain on those that have no GPU.
    pub(crate) fn is_off_gpu_nodes(&self, pod: &Pod) -> bool {
        matches!(pod.operand.layer, Layer::Plugin | Layer::Monitoring)
            && self.files.complete("state/nodes.yaml").is_some()
            && !pod.node.is_empty()
            && !self.nodes.get(&pod.node).is_some_and(|it| it.described)
    }

    /// Returns how many seconds before collection `time` was, if both are known.
    pub(crate) fn age(&self, time: Option<i64>) -> Option<i64> {
        Some(self.now? - time?)
    }

    /// Whether the node and all its operands are ready; `None` if the bundle does not say.
    pub(crate) fn is_healthy(&self, node: &str) -> Option<bool> {
        let node = self.nodes.get(node)?;
        let pods = node.pods.iter().map(|&pod| &self.pods[pod]);
        let states = Vec::from_iter(pods.filter_map(Pod::is_healthy));
        if node.not_ready.is_some() || states.contains(&false) {
            return Some(false);
        }
        (!states.is_empty()).then_some(true)
    }

    /// Adds a pod unless its name is taken. Files are read in order of reliability, so the first
    /// one wins.
    pub(super) fn add_pod(&mut self, pod: Pod) {
        if !pod.name.is_empty() && self.pod_index(&pod.name).is_none() {
            self.pod_by_name.insert(pod.name.clone(), self.pods.len());
            self.pods.push(pod);
        }
    }

    /// Whether a container that is ready right now keeps crashing.
    pub(crate) fn is_flapping(&self, container: &Container) -> bool {
        let Container {
            ready,
            init,
            restarts,
            last,
            ..
        } = container;
        let recent = self.age(last.time).is_some_and(|age| age < 10 * MINUTE);
        *ready && !init && *restarts >= 5 && last.failed() && recent
    }

    /// A pod that its node refused stays until someone deletes it, so an old one means nothing.
    pub(crate) fn was_refused_long_ago(&self, workload: &Workload) -> bool {
        workload.phase == "Failed" && self.age(workload.created) > Some(DAY)
    }

    /// Whether the pod's node has refused it or cannot create its containers.
    pub(crate) fn is_stuck_on_node(&self, workload: &Workload) -> bool {
        const REFUSALS: [&str; 4] = [
            "UnexpectedAdmissionError",
            "OutOfnvidia.com",
            "CreateContainerError",
            "RunContainerError",
        ];
        let why = workload.waiting.as_ref().map_or("", |why| &why.text);
        // A large image takes minutes to pull.
        let overdue = self.age(workload.created) > Some(30 * MINUTE);
        let refused = REFUSALS.iter().any(|reason| why.starts_with(reason));
        (refused && !self.was_refused_long_ago(workload))
            || (overdue && why.starts_with("ContainerCreating"))
    }
}
