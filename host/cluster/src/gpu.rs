//! All that the host knows of GPUs: how to find the GPU Operator, and which nodes are GPU nodes,
//! sick, busy, or in the middle of a change that a command could disturb.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde_json::Value;

use crate::summary::{items, seconds};
use crate::{Cluster, ContainerSummary, Failure, NodeSummary, Pairs, PodSummary, Pods, Query};

/// Only an administrator can write these, so their `status.namespace` is trusted before labels.
pub(crate) const CUSTOM_RESOURCES: [&str; 3] = [
    "clusterpolicies.nvidia.com",
    "gpuclusters.nvidia.com",
    "nvidiadrivers.nvidia.com",
];
pub(crate) const NAMESPACE_SELECTORS: [&str; 3] = [
    "app=gpu-operator",
    "app.kubernetes.io/managed-by=gpu-operator",
    "app in (nvidia-operator-validator,nvidia-driver-daemonset,nvidia-container-toolkit-daemonset)",
];
const GPU_LABELS: [&str; 3] = [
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
const RESOURCE_PREFIX: &str = "nvidia.com/";
/// With DRA, a container can ask for a device class as if it were a resource.
const DEVICE_CLASSES: &str = ".nvidia.com";
const UPGRADE_STATE: &str = "nvidia.com/gpu-driver-upgrade-state";
const MIG_STATE: &str = "nvidia.com/mig.config.state";
/// From the first of these on, the driver is about to be unloaded.
const UPGRADING: [&str; 3] = [
    "pod-deletion-required",
    "drain-required",
    "pod-restart-required",
];
const DRIVER_CONTAINERS: [&str; 3] = [
    "k8s-driver-manager",
    "nvidia-driver-ctr",
    "nvidia-vgpu-manager-ctr",
];
/// A change that has lasted this long is a fault, which is what the user came to look at.
/// The driver's own startup probe gives up after about 21 minutes.
const STUCK_AFTER_SECONDS: i64 = 30 * 60;
/// The same text as in `kubectl describe node`, so that the list is shared with plugins.
const NOT_TERMINATED: &str = "status.phase!=Succeeded,status.phase!=Failed";

pub fn is_gpu_node(node: &NodeSummary) -> bool {
    GPU_LABELS.iter().any(|key| node.labels.contains_key(*key))
        || label(&node.labels, GPU_PRESENT) == "true"
        || count(&node.capacity, "nvidia.com/gpu") > 0
}

pub fn kind_of_hardware(node: &NodeSummary) -> [&str; 5] {
    HARDWARE_LABELS.map(|key| label(&node.labels, key))
}

fn is_sick_node(node: &NodeSummary) -> bool {
    let lost_gpus = |name: &String| {
        name.starts_with(RESOURCE_PREFIX)
            && count(&node.allocatable, name) < count(&node.capacity, name)
    };
    !node.ready
        || label(&node.labels, UPGRADE_STATE) == "upgrade-failed"
        || label(&node.labels, MIG_STATE) == "failed"
        || node.capacity.keys().any(lost_gpus)
}

/// An operand that is not ready makes its node sick.
pub(crate) fn sick<'a>(
    nodes: &[NodeSummary],
    targets: impl IntoIterator<Item = &'a Pods>,
) -> BTreeSet<String> {
    let pods = targets.into_iter().flat_map(Pods::values);
    let pods = pods.filter(|pod| !pod.ready && pod.phase != "Succeeded" && !pod.node.is_empty());
    let nodes = nodes.iter().filter(|node| is_sick_node(node));
    let by_state = nodes.map(|node| node.name.clone());
    by_state.chain(pods.map(|pod| pod.node.clone())).collect()
}

pub fn is_operator_pod(pod: &PodSummary) -> bool {
    label(&pod.labels, "app") == "gpu-operator"
}

pub fn is_driver_pod(pod: &PodSummary) -> bool {
    DRIVER_CONTAINERS
        .iter()
        .any(|name| pod.container(name).is_some())
}

/// Why the GPUs of this node must be left alone just now, by its labels.
pub fn node_change(node: &Value, now: i64) -> Option<String> {
    let labels = node["metadata"]["labels"].as_object()?;
    let upgrade_failed = labels
        .get(UPGRADE_STATE)
        .is_some_and(|s| s == "upgrade-failed");
    labels.iter().find_map(|(key, value)| {
        let value = value.as_str()?;
        let change = match key.as_str() {
            UPGRADE_STATE if UPGRADING.contains(&value) => "the driver is being upgraded",
            MIG_STATE if matches!(value, "pending" | "rebooting") => "MIG is being changed",
            _ if value.ends_with("paused-for-driver-upgrade") && !upgrade_failed => {
                "the driver is being unloaded"
            }
            _ => return None,
        };
        let stuck = label_time(node, key).is_some_and(|time| now - time > STUCK_AFTER_SECONDS);
        (!stuck).then(|| format!("{change} ({key}={value})"))
    })
}

/// The same, by the node's driver pod.
pub fn driver_change(pod: &PodSummary, now: i64) -> Option<String> {
    let recent = |time: i64| now - time <= STUCK_AFTER_SECONDS;
    if pod.deleted.is_some_and(recent) {
        return Some(format!(
            "the driver is being unloaded ({} is terminating)",
            pod.name
        ));
    }
    let containers = DRIVER_CONTAINERS
        .iter()
        .filter_map(|name| pod.container(name));
    let mut starting = containers.filter(|c| c.is_running() && !c.ready);
    // Every reboot adds a restart, so only an earlier start just before shows a failing install.
    let failing = |c: &ContainerSummary| c.restarts > 1 && c.previously_started.is_some_and(recent);
    let installing = starting.any(|c| c.started.is_some_and(recent) && !failing(c));
    installing.then(|| {
        format!(
            "the driver is being installed ({} is not ready yet)",
            pod.name
        )
    })
}

/// Labels carry no time. Their owner's last write to the node is the latest that they can be from.
fn label_time(node: &Value, key: &str) -> Option<i64> {
    let field = format!("f:{key}");
    let owners = items(&node["metadata"]["managedFields"])
        .filter(|entry| entry["fieldsV1"]["f:metadata"]["f:labels"][&field].is_object());
    owners.filter_map(|entry| seconds(&entry["time"])).max()
}

impl Cluster {
    /// As far as the user may list nodes and the target's pods.
    pub async fn sick_nodes(&self, target: &str) -> Arc<BTreeSet<String>> {
        let find = async {
            let (nodes, pods) = futures::join!(self.nodes(), self.pods(target));
            let (nodes, pods) = (nodes.unwrap_or_default(), pods.unwrap_or_default());
            Ok(Arc::new(sick(&nodes, [&*pods])))
        };
        let found = self.0.sick.get(target.to_owned(), find).await;
        found.unwrap_or_default()
    }

    /// The same by what has been fetched already, with no request.
    pub fn nodes_seen_sick(&self) -> BTreeSet<String> {
        let nodes = self.0.nodes.answered().pop();
        let nodes = nodes.and_then(|(_, nodes)| nodes.ok()).unwrap_or_default();
        let targets = self.0.pods.answered();
        sick(
            &nodes,
            targets.iter().filter_map(|(_, pods)| pods.as_deref().ok()),
        )
    }

    /// The nodes on which a pod that asked for a GPU is running, other than an operand in `targets`.
    pub async fn busy_nodes(&self, targets: &[String]) -> Result<HashSet<String>, Failure> {
        let nodes = self.nodes().await?;
        let gpu_nodes: Vec<&NodeSummary> = nodes.iter().filter(|n| is_gpu_node(n)).collect();
        let mut selectors = vec![NOT_TERMINATED.to_owned()];
        if gpu_nodes.len() * 4 < nodes.len() {
            let on_node =
                |node: &&NodeSummary| format!("spec.nodeName={},{NOT_TERMINATED}", node.name);
            selectors = gpu_nodes.iter().map(on_node).collect();
        }
        let lists = selectors.into_iter().map(|fields| async {
            self.list(&Query {
                fields,
                ..Query::of("pods")
            })
            .await
        });
        let mut busy = HashSet::new();
        for list in futures::future::try_join_all(lists).await? {
            for index in list.indices() {
                let pod: Value = list.parse(index)?;
                let is_running = pod["status"]["phase"] == "Running";
                if is_running && asks_for_gpu(&pod["spec"]) && !is_operand(&pod, targets) {
                    busy.extend(pod["spec"]["nodeName"].as_str().map(String::from));
                }
            }
        }
        Ok(busy)
    }
}

/// With DRA the exporter and the validator hold claims, to watch the GPUs and not to compute.
/// A user's own job in the operator's namespace is no operand.
fn is_operand(pod: &Value, targets: &[String]) -> bool {
    let metadata = &pod["metadata"];
    let app = metadata["labels"]["app"].as_str().unwrap_or_default();
    let is_daemon = items(&metadata["ownerReferences"]).any(|owner| owner["kind"] == "DaemonSet");
    targets
        .iter()
        .any(|target| metadata["namespace"] == *target)
        && (is_daemon || app.starts_with("nvidia-"))
}

/// Any resource claim counts: telling GPUs from other devices would take rights to read claims.
pub fn asks_for_gpu(spec: &Value) -> bool {
    let containers = items(&spec["containers"]).chain(items(&spec["initContainers"]));
    let mut limits = containers
        .filter_map(|c| c["resources"]["limits"].as_object())
        .flatten();
    let is_gpu = |name: &str| name.starts_with(RESOURCE_PREFIX) || name.ends_with(DEVICE_CLASSES);
    limits.any(|(name, amount)| is_gpu(name) && amount != "0")
        || items(&spec["resourceClaims"]).next().is_some()
}

fn label<'a>(labels: &'a Pairs, key: &str) -> &'a str {
    labels.get(key).map_or("", String::as_str)
}

fn count(resources: &Pairs, name: &str) -> u64 {
    gather_kube::Quantity::parse_or_zero(label(resources, name)).units()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_install_after_many_reboots_is_a_change_but_a_crash_loop_is_not() {
        let change = |previous_start: &str| {
            let pod = json!({
                "spec": {"containers": [{"name": "nvidia-driver-ctr"}]},
                "status": {"containerStatuses": [{
                    "name": "nvidia-driver-ctr", "restartCount": 9,
                    "state": {"running": {"startedAt": "1970-01-02T00:00:00Z"}},
                    "lastState": {"terminated": {"startedAt": previous_start}},
                }]},
            });
            driver_change(&pod.into(), 86_400 + 60)
        };
        assert!(change("1970-01-01T00:00:00Z").is_some());
        assert_eq!(change("1970-01-01T23:55:00Z"), None);
    }
}
