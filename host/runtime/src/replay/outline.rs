//! Reduces other people's pods to the fields that the default plugins show, before they are
//! recorded.

use gather_kube::Json;
use serde_json::{Value, json};

const GROUPS: [&str; 2] = ["initContainers", "containers"];

/// Keeps the fields that the description of the pod's node needs.
pub(super) fn of(pod: &Value) -> Value {
    let mut spec = pick(&pod["spec"], &["nodeName", "overhead", "resources"]);
    for group in GROUPS {
        spec[group] = each(&pod["spec"][group], &["name", "resources", "restartPolicy"]);
    }
    json!({
        "metadata": pick(&pod["metadata"], &["namespace", "name", "uid", "creationTimestamp"]),
        "spec": spec,
        "status": pick(&pod["status"], &["phase"]),
    })
}

/// For a pod that asks for a GPU, also keeps its owner and the reason why it is waiting.
pub(super) fn of_workload(pod: &Value) -> Value {
    let (mut outline, status) = (of(pod), &pod["status"]);
    let metadata = &mut outline["metadata"];
    metadata["ownerReferences"] = each(&pod["metadata"]["ownerReferences"], &["kind", "name"]);
    metadata["deletionTimestamp"] = pod["metadata"]["deletionTimestamp"].clone();
    outline["spec"]["resourceClaims"] = pod["spec"]["resourceClaims"].clone();
    let kept = &mut outline["status"];
    *kept = pick(
        status,
        &["phase", "reason", "message", "resourceClaimStatuses"],
    );
    kept["conditions"] = each(
        &status["conditions"],
        &["type", "status", "reason", "message"],
    );
    for group in ["initContainerStatuses", "containerStatuses"] {
        kept[group] = status[group].items().iter().map(container_status).collect();
    }
    outline
}

/// For a pod that was selected by its labels, also keeps the labels.
pub(super) fn of_labelled(pod: &Value) -> Value {
    let mut outline = of_workload(pod);
    outline["metadata"]["labels"] = pod["metadata"]["labels"].clone();
    outline
}

/// Leaves out each state's `message`, which holds the container's last output.
fn container_status(status: &Value) -> Value {
    let mut kept = pick(status, &["name", "ready", "restartCount"]);
    for key in ["state", "lastState"] {
        let states = status[key].as_object().into_iter().flatten();
        let brief = |(name, state): (&String, &Value)| (name.clone(), pick(state, &["reason"]));
        kept[key] = states.map(brief).collect();
    }
    kept
}

fn pick(from: &Value, keys: &[&str]) -> Value {
    let present = |key: &&'_ str| Some((key.to_string(), from.get(key)?.clone()));
    keys.iter().filter_map(present).collect()
}

fn each(list: &Value, keys: &[&str]) -> Value {
    list.items().iter().map(|item| pick(item, keys)).collect()
}
