//! Tenants' GPU pods: what they ask for and why they wait, and nothing else of theirs.

use gather_harness::Lab;
use serde_json::{Value, json};

use super::{apply, assert_nowhere, assert_rows, cpu_node, event, get, object, rows, set_status};
use crate::support::{Run, eventually, gather, lab, offline};

const PODS: &str = "workloads/gpu-pods.yaml";
const TABLE: &str = "workloads/gpu-pods.txt";
const FULL: &str = "0/8 nodes are available: 8 Insufficient nvidia.com/mig-1g.10gb.";

fn container(name: &str, limits: Value) -> Value {
    json!({
        "name": name, "image": "lab.invalid/operand:v1", "resources": {"limits": limits},
        "env": [{"name": "DATASET", "value": "TENANT-env"}], "args": ["TENANT-argument"],
    })
}

fn pod(name: &str, node: &str, limits: Value) -> Value {
    let body = json!({
        "metadata": {"annotations": {"note": "TENANT-annotation"}},
        "spec": {"nodeName": node, "containers": [container("main", limits)]},
    });
    object("v1 Pod", &format!("default/{name}"), body)
}

fn arrange(lab: &Lab) {
    let gpus = |count: u32| json!({"nvidia.com/gpu": count});
    let mut training = pod("training", "gpu-0001", gpus(2));
    let mut sidecar = container("sidecar", gpus(1));
    sidecar["restartPolicy"] = "Always".into();
    training["spec"]["initContainers"] = json!([
        container("first", gpus(3)),
        sidecar,
        container("last", gpus(3))
    ]);
    training["metadata"]["ownerReferences"] = json!([{
        "apiVersion": "batch/v1", "kind": "Job", "name": "train", "uid": "1", "controller": true,
    }]);
    let mut claiming = pod("claiming", "", json!({}));
    claiming["spec"]["resourceClaims"] = json!([{"name": "gpu", "resourceClaimName": "one-gpu"}]);
    apply(
        lab,
        [
            training,
            claiming,
            pod("mig", "", json!({"nvidia.com/mig-1g.10gb": 1000})),
            pod("vm", "gpu-0002", json!({"nvidia.com/NVIDIA_A10-12Q": 1})),
            pod("refused", "gpu-0000", gpus(64)),
            pod("done", "gpu-0001", gpus(1)),
            pod("failed", "gpu-0001", gpus(1)),
            pod("web", "gpu-0001", gpus(0)),
            event("Pod", "mig", "TENANT-event"),
        ],
    );
    let unschedulable = json!({"conditions": [{
        "type": "PodScheduled", "status": "False", "reason": "Unschedulable",
        "message": format!("{FULL}\n- \"x\":\t\u{1b}[2J"),
    }]});
    let pulling = json!({"containerStatuses": [{
        "name": "main", "state": {"waiting": {"reason": "ImagePullBackOff", "message": "TENANT-image"}},
    }]});
    set_status(lab, "default/mig", unschedulable);
    set_status(lab, "default/vm", pulling);
    for (name, phase) in [
        ("training", "Running"),
        ("done", "Succeeded"),
        ("failed", "Failed"),
    ] {
        set_status(lab, &format!("default/{name}"), json!({"phase": phase}));
    }
    eventually("the real kubelet refuses its pod", || {
        get(
            lab,
            "get pod -n default refused -o jsonpath={.status.phase}",
        ) == "Failed"
    });
}

/// The lines of the pod's item in the list, from its name on.
fn item(run: &Run, name: &str) -> String {
    let list = run.text(PODS).replace("kind: List\n", "");
    let mut items = list.split("- namespace: \"default\"\n");
    let item = items.find(|item| item.starts_with(&format!("  name: \"{name}\"")));
    item.unwrap_or_else(|| panic!("no {name} in {list}"))
        .to_owned()
}

#[test]
#[ignore = "needs the lab"]
fn gpu_pods_are_listed_with_why_they_wait_and_nothing_else_of_theirs() {
    let lab = lab!();
    arrange(&lab);
    let run = gather(&lab, &["--only", "workloads", "--no-redact"]);
    assert_nowhere(run.exits(0), "TENANT");
    assert_eq!(
        run.text(PODS).matches("\n- ").count(),
        5,
        "{}",
        run.text(PODS)
    );

    let created = get(
        &lab,
        "get pod -n default training -o jsonpath={.metadata.creationTimestamp}",
    );
    let training = [
        r#"name: "training""#,
        r#"node: "gpu-0001""#,
        r#"phase: "Running""#,
        r#"owner: "Job/train""#,
        &format!("created: {created:?}"),
        r#"requests: {"nvidia.com/gpu": 4}"#,
        "claims: []",
    ];
    assert_eq!(
        item(&run, "training"),
        format!("  {}\n", training.join("\n  "))
    );
    for (name, asks, why) in [
        ("mig", r#"{"nvidia.com/mig-1g.10gb": 1000}"#, FULL),
        (
            "vm",
            r#"{"nvidia.com/NVIDIA_A10-12Q": 1}"#,
            "ImagePullBackOff: container main",
        ),
        (
            "claiming",
            r#"claims: ["one-gpu"]"#,
            "no scheduler has looked",
        ),
        (
            "refused",
            r#"{"nvidia.com/gpu": 64}"#,
            "OutOfnvidia.com/gpu: Pod was rejected",
        ),
    ] {
        let item = item(&run, name);
        assert!(item.contains(asks) && item.contains(why), "{item}");
        let row = rows(&run, TABLE)
            .into_iter()
            .find(|row| row.starts_with(&format!("default {name} ")));
        assert!(row.unwrap().contains(why));
    }
    assert_rows(
        &run,
        TABLE,
        &[
            "Waiting or refused: 4",
            &format!("default training gpu-0001 Running nvidia.com/gpu=4 Job/train {created}"),
            "gpu-0000 nvidia.com/gpu 0 8",
            "gpu-0001 nvidia.com/gpu 4 8",
        ],
    );
    assert!(!run.text(TABLE).contains(['\u{1b}', '\t']));

    // Where few nodes have GPUs, the pods are asked for node by node.
    apply(
        &lab,
        (1..26)
            .map(cpu_node)
            .chain([pod("unrelated", "cpu-1", json!({}))]),
    );
    let sparse = gather(&lab, &["--only", "workloads"]);
    assert_eq!(sparse.exits(0).text(PODS), run.text(PODS));
    assert_eq!(sparse.text(TABLE), run.text(TABLE));
    assert_nowhere(&sparse, "unrelated");

    let replayed = Run::new();
    let [from, to] = [sparse.archive(), replayed.folder()].map(|path| path.display().to_string());
    offline(&["--replay", &from, "-o", &to, "--only", "workloads"]).exits(0);
    assert_eq!(replayed.text(PODS), run.text(PODS));
}
