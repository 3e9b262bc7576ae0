//! Questions about a whole object: its metadata, its owner and its conditions.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::json::Json;

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].text()
}

pub fn namespace(object: &Value) -> &str {
    object["metadata"]["namespace"].text()
}

/// Returns the label's value, or `""` if the object has no such label.
pub fn label<'a>(object: &'a Value, key: &str) -> &'a str {
    object["metadata"]["labels"][key].text()
}

/// Returns the object's owner references.
pub fn owners(object: &Value) -> &[Value] {
    object["metadata"]["ownerReferences"].items()
}

/// Returns the reference to the one owner that manages the object.
pub fn controller(object: &Value) -> Option<&Value> {
    let mut owners = owners(object).iter();
    owners.find(|owner| owner["controller"].flag())
}

/// Returns the condition of this type, whatever its status.
pub fn condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    let mut conditions = object["status"]["conditions"].items().iter();
    conditions.find(|condition| condition["type"] == kind)
}

/// Whether the object has a condition of this type with the status `True`.
pub fn condition_is_true(object: &Value, kind: &str) -> bool {
    condition(object, kind).is_some_and(|condition| condition["status"] == "True")
}

/// Whether a pod or a node is ready. The status `Unknown` counts as not ready.
pub fn is_ready(object: &Value) -> bool {
    condition_is_true(object, "Ready")
}

/// Whether an entry of `spec.initContainers` keeps running beside the pod's other containers.
pub fn is_sidecar(init_container: &Value) -> bool {
    init_container["restartPolicy"] == "Always"
}

/// Returns a node's roles as kubectl lists them: sorted, and joined by commas.
pub fn node_roles(node: &Value) -> String {
    let mut roles = BTreeSet::new();
    roles.insert(label(node, "kubernetes.io/role"));
    for key in node["metadata"]["labels"].pairs().into_keys() {
        roles.extend(key.strip_prefix("node-role.kubernetes.io/"));
    }
    Vec::from_iter(roles.into_iter().filter(|role| !role.is_empty())).join(",")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_status_true_is_ready() {
        for (status, expected) in [("True", true), ("False", false), ("Unknown", false)] {
            let node = json!({"status": {"conditions": [
                {"type": "DiskPressure", "status": "True"},
                {"type": "Ready", "status": status},
            ]}});
            assert_eq!(is_ready(&node), expected, "{status}");
            assert_eq!(condition(&node, "Ready").unwrap()["status"], status);
        }
        assert!(!is_ready(&json!({})));
    }

    #[test]
    fn the_controller_need_not_be_the_first_owner() {
        let pod = json!({"metadata": {"ownerReferences": [
            {"name": "other"},
            {"name": "driver", "controller": true},
        ]}});
        assert_eq!(controller(&pod).unwrap()["name"], "driver");
    }

    #[test]
    fn roles_come_from_both_kinds_of_label() {
        let node = json!({"metadata": {"labels": {
            "kubernetes.io/role": "worker",
            "node-role.kubernetes.io/worker": "",
            "node-role.kubernetes.io/gpu": "",
            "node-role.kubernetes.io/": "",
        }}});
        assert_eq!(node_roles(&node), "gpu,worker");
        assert_eq!(node_roles(&json!({})), "");
    }
}
