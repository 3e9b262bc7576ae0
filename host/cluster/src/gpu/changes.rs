//! Recognizes a driver or MIG change in progress, which a command on the GPUs could disturb.

use gather_kube::Json;
use serde_json::Value;

use crate::{ContainerSummary, NodeSummary, PodSummary};

const UPGRADE_STATE: &str = "nvidia.com/gpu-driver-upgrade-state";
const UPGRADE_FAILED: &str = "upgrade-failed";
const MIG_STATE: &str = "nvidia.com/mig.config.state";
/// In these upgrade states the driver is about to be unloaded.
const UPGRADING: [&str; 3] = [
    "pod-deletion-required",
    "drain-required",
    "pod-restart-required",
];
const DRIVER_CONTAINERS: [&str; 4] = [
    "k8s-driver-manager",
    // GKE's installer.
    "nvidia-driver-installer",
    "nvidia-driver-ctr",
    "nvidia-vgpu-manager-ctr",
];
/// A change that has lasted this long is stuck, and the user needs the commands to find out why.
/// The driver's own startup probe gives up after about 21 minutes.
const STUCK_AFTER_SECONDS: i64 = 30 * 60;

/// Whether the node's last driver upgrade or MIG change has failed.
pub(super) fn has_failed_change(node: &NodeSummary) -> bool {
    node.label(UPGRADE_STATE) == UPGRADE_FAILED || node.label(MIG_STATE) == "failed"
}

pub(crate) fn is_driver_pod(pod: &PodSummary) -> bool {
    DRIVER_CONTAINERS
        .iter()
        .any(|name| pod.container(name).is_some())
}

/// Describes the change that the node's labels show, if any. `now` is in Unix seconds.
pub(crate) fn node_change(node: &Value, now: i64) -> Option<String> {
    let labels = node["metadata"]["labels"].as_object()?;
    let upgrade_failed = labels
        .get(UPGRADE_STATE)
        .is_some_and(|s| s == UPGRADE_FAILED);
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

/// Describes the change that a driver pod's state shows, if any. `now` is in Unix seconds.
pub(crate) fn driver_change(pod: &PodSummary, now: i64) -> Option<String> {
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
    // Every reboot adds a restart, so only a recent previous start shows a failing install.
    let failing = |c: &ContainerSummary| c.restarts > 1 && c.previously_started.is_some_and(recent);
    let installing = starting.any(|c| c.started.is_some_and(recent) && !failing(c));
    installing.then(|| {
        format!(
            "the driver is being installed ({} is not ready yet)",
            pod.name
        )
    })
}

/// Returns the latest time at which the label can have been set. Labels carry no time, so this is
/// when their field manager last wrote to the node.
fn label_time(node: &Value, key: &str) -> Option<i64> {
    let field = format!("f:{key}");
    let owners = node["metadata"]["managedFields"]
        .items()
        .iter()
        .filter(|entry| entry["fieldsV1"]["f:metadata"]["f:labels"][&field].is_object());
    owners.filter_map(|entry| entry["time"].time()).max()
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
