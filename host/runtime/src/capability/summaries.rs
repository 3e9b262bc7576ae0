//! Converts the host's summaries of pods and nodes to WIT records.

use gather_cluster::{Cluster, ContainerSummary, NodeSummary, PodSummary};

use super::bindings::wit::objects as wit;

impl From<PodSummary> for wit::Pod {
    fn from(pod: PodSummary) -> Self {
        Self {
            namespace: pod.namespace,
            name: pod.name,
            node: pod.node,
            labels: pod.labels.into_iter().collect(),
            created: pod.created,
            phase: pod.phase,
            ready: pod.ready,
            deleting: pod.deleted.is_some(),
            default_container: pod.default_container,
            containers: pod.containers.into_iter().map(Into::into).collect(),
            overhead: pod.overhead,
            requests: pod.requests,
            limits: pod.limits,
            details: pod.details,
        }
    }
}

impl From<ContainerSummary> for wit::Container {
    fn from(container: ContainerSummary) -> Self {
        Self {
            name: container.name,
            image: container.image,
            role: container.role.to_owned(),
            state: container.state.to_owned(),
            reason: container.reason,
            ready: container.ready,
            restarts: container.restarts,
            has_log: container.has_log,
            has_previous_log: container.has_previous_log,
            requests: container.requests,
            limits: container.limits,
        }
    }
}

pub(super) fn node(node: NodeSummary, cluster: &Cluster) -> wit::Node {
    let taints = (!node.taints.is_empty()).then(|| ("taints".to_owned(), node.taints.join(",")));
    wit::Node {
        gpu: cluster.is_gpu_node(&node),
        name: node.name,
        labels: node.labels.into_iter().collect(),
        ready: node.ready,
        unschedulable: node.unschedulable,
        capacity: node.capacity.into_iter().collect(),
        allocatable: node.allocatable.into_iter().collect(),
        details: taints.into_iter().collect(),
    }
}
