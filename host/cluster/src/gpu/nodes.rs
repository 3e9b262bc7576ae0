//! Which nodes have GPUs, and which are sick.

use std::collections::BTreeSet;

use gather_kube::Quantity;

use super::changes::has_failed_change;
use super::workloads::RESOURCE_PREFIX;
use crate::{NodeSummary, Pairs, Pods};

/// Node Feature Discovery sets these for devices with NVIDIA's PCI vendor ID.
const PCI_LABELS: [&str; 3] = [
    "feature.node.kubernetes.io/pci-10de.present",
    "feature.node.kubernetes.io/pci-0302_10de.present",
    "feature.node.kubernetes.io/pci-0300_10de.present",
];
const GPU_PRESENT: &str = "nvidia.com/gpu.present";
const HARDWARE_LABELS: [&str; 5] = [
    "nvidia.com/gpu.product",
    "nvidia.com/gpu.count",
    "nvidia.com/gpu.machine",
    "node.kubernetes.io/instance-type",
    "kubernetes.io/arch",
];

pub fn is_gpu_node(node: &NodeSummary) -> bool {
    PCI_LABELS.iter().any(|key| node.labels.contains_key(*key))
        || node.label(GPU_PRESENT) == "true"
        || count(&node.capacity, "nvidia.com/gpu") > 0
}

/// Returns a key that is equal for nodes with the same hardware.
pub fn kind_of_hardware(node: &NodeSummary) -> [&str; 5] {
    HARDWARE_LABELS.map(|key| node.label(key))
}

/// Returns the names of the sick nodes. A node is sick if it or one of the targets' pods on it is
/// not ready, if its upgrade or MIG change has failed, or if it offers fewer GPUs than it has.
pub(crate) fn sick_nodes<'a>(
    nodes: &[NodeSummary],
    targets: impl IntoIterator<Item = &'a Pods>,
) -> BTreeSet<String> {
    let pods = targets.into_iter().flat_map(Pods::values);
    let pods = pods.filter(|pod| !pod.ready && pod.phase != "Succeeded" && !pod.node.is_empty());
    let is_sick = |node: &&NodeSummary| !node.ready || has_failed_change(node) || lacks_gpus(node);
    let by_state = nodes.iter().filter(is_sick).map(|node| node.name.clone());
    by_state.chain(pods.map(|pod| pod.node.clone())).collect()
}

fn lacks_gpus(node: &NodeSummary) -> bool {
    node.capacity.keys().any(|name| {
        name.starts_with(RESOURCE_PREFIX)
            && count(&node.allocatable, name) < count(&node.capacity, name)
    })
}

fn count(resources: &Pairs, name: &str) -> u64 {
    let amount = resources.get(name);
    amount.map_or(0, |amount| Quantity::parse_or_zero(amount).units())
}
