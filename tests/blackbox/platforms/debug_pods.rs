//! `--debug-pods` makes pods only with consent, and leaves none.

use std::fs;
use std::process::{Child, Command};

use gather_harness::Lab;
use serde_json::{Value, json};

use super::KERNEL_LOG;
use crate::support::{Run, eventually, gather, gather_as, kubectl, offline};
use crate::world::{real_pod, start};

const FLAGS: [&str; 3] = ["--debug-pods", "--only=node-runtime", "--node=gpu-0000"];
const LABEL: &str = "app.kubernetes.io/name=gpu-gather-debug";

/// Starts a lab whose one node has no pod that leads onto it. It is not shared, because the kubelet
/// reports on deleted pods even after a reset.
fn lab_without_a_way() -> Option<Lab> {
    let lab = gather_harness::lab_with(&["--nodes=1"])?;
    let pods = ["driver", "container-toolkit", "device-plugin"];
    let pods = pods.map(|it| format!("nvidia-{it}-daemonset-n0000"));
    kubectl(&lab, &format!("delete pod --force {}", pods.join(" ")));
    Some(lab)
}

fn debug_pods(lab: &Lab) -> Vec<Value> {
    let list = kubectl(lab, &format!("get pods -l {LABEL} -o json"));
    let list: Value = serde_json::from_str(&list).unwrap();
    let mut pods = list["items"].as_array().unwrap().clone();
    pods.retain(|pod| pod["metadata"]["name"] != "gpu-gather-debug-of-a-user");
    pods
}

fn with_image(lab: &Lab, user: &str, image: &str) -> Run {
    gather_as(lab, user, &[&FLAGS[..], &["--debug-image", image]].concat())
}

/// Starts a run whose bug report lasts, and waits until that has begun in its debug pod.
fn start_lasting_run(lab: &Lab, run: &Run) -> Child {
    let reports = || crate::support::record(lab, "reports-run").len();
    let before = reports();
    let image = "--debug-image=lab.invalid/operand:v1";
    let child = run.start(
        lab,
        "admin",
        &[FLAGS[0], FLAGS[2], "--only=bug-report", image],
    );
    eventually("the report runs", || reports() > before);
    child
}

#[test]
#[ignore = "needs the lab"]
fn a_debug_pod_is_gone_after_a_signal_and_a_later_run_removes_only_what_is_left() {
    let Some(lab) = lab_without_a_way() else {
        return;
    };
    lab.control(&["set", "report-seconds", "900"]);
    let labels = json!({"app.kubernetes.io/name": "gpu-gather-debug"});
    start(
        &lab,
        &real_pod(
            "gpu-gather-debug-of-a-user",
            labels,
            &[("debug", "sleep 999")],
        ),
    );

    let mut interrupted = Run::new();
    let child = start_lasting_run(&lab, &interrupted);
    let pods = debug_pods(&lab);
    let spec = &pods[0]["spec"];
    assert_eq!(spec["tolerations"], json!([{"operator": "Exists"}]));
    assert_eq!(spec["automountServiceAccountToken"], false);
    assert_eq!(spec["activeDeadlineSeconds"], 3600);
    assert!(!spec.to_string().contains("nvidia.com"));
    with_image(&lab, "admin", "lab.invalid/operand:v1").exits(0);
    assert_eq!(debug_pods(&lab).len(), 1, "a living run keeps its pod");
    let kill = Command::new("kill").arg(child.id().to_string()).status();
    assert!(kill.unwrap().success());
    let journal = interrupted
        .finish(child)
        .exits(3)
        .text("gather/journal.jsonl");
    assert!(journal.contains("create the privileged pod") && journal.contains("delete the pod"));
    assert_eq!(debug_pods(&lab).len(), 0);

    for waits_for_its_end in [true, false] {
        let killed = Run::new();
        let mut child = start_lasting_run(&lab, &killed);
        child.kill().unwrap();
        child.wait().unwrap();
        eventually("the pod stops by itself", || {
            !waits_for_its_end || debug_pods(&lab)[0]["status"]["phase"] == "Succeeded"
        });
    }
    gather(&lab, &FLAGS[1..]).exits(3);
    assert_eq!(
        debug_pods(&lab).len(),
        2,
        "without the flag, nothing is deleted"
    );
    let later = with_image(&lab, "admin", "lab.invalid/operand:v1");
    assert!(later.exits(0).has(KERNEL_LOG));
    assert_eq!(debug_pods(&lab).len(), 0);
    kubectl(&lab, "get pod gpu-gather-debug-of-a-user");
    assert_eq!(lab.leftovers(), [""; 0]);
}

#[test]
#[ignore = "needs the lab"]
fn each_refusal_gives_one_message_with_its_remedy() {
    let Some(lab) = lab_without_a_way() else {
        return;
    };
    let fails = |user: &str, image: &str, remedy: &str| {
        let run = with_image(&lab, user, image);
        run.exits(3).has_problem(&["gpu-0000 unreachable", remedy]);
        assert_eq!(run.problems().len(), 1, "{:#?}", run.problems());
        assert_eq!(debug_pods(&lab).len(), 0);
    };
    let dry = gather(&lab, &[&FLAGS[..], &["--dry-run"]].concat());
    let listed = &dry.said.exits(0).stdout;
    assert!(listed.contains("create the privileged pod gpu-operator/gpu-gather-debug-gpu-0000-"));
    // The validator's image is on the node.
    assert!(listed.contains("from lab.invalid/operand:v1"), "{listed}");
    assert_eq!(debug_pods(&lab).len(), 0);

    fails("admin", "lab.invalid/missing:v1", "give --debug-image");
    fails("admin", "lab.invalid/operator:v1", "give --debug-image");
    let good = "lab.invalid/operand:v1";
    let grant = |flags: &[&str]| {
        let said = offline(&[&["rbac", "--user=nobody", "--only=node-runtime"], flags].concat());
        lab.apply(&said.exits(0).stdout);
    };
    let as_nobody = [&FLAGS[..], &["-n=gpu-operator", "--debug-image", good]].concat();
    grant(&[]);
    gather_as(&lab, "nobody", &as_nobody)
        .exits(3)
        .has_problem(&["gather rbac --debug-pods"]);
    grant(&["--debug-pods"]);
    assert!(
        gather_as(&lab, "nobody", &as_nobody)
            .exits(0)
            .has(KERNEL_LOG)
    );

    kubectl(&lab, "create quota full --hard=pods=0");
    let status = r#"{"status":{"hard":{"pods":"0"},"used":{"pods":"0"}}}"#;
    kubectl(
        &lab,
        &format!("patch quota full --subresource=status -p {status}"),
    );
    fails("admin", good, "kubectl describe quota -n gpu-operator");
    kubectl(
        &lab,
        "label namespace gpu-operator pod-security.kubernetes.io/enforce=baseline",
    );
    fails(
        "admin",
        good,
        "pod-security.kubernetes.io/enforce=privileged",
    );
}

#[test]
fn a_policy_can_forbid_debug_pods() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("policy.toml");
    let policy = format!("--policy={}", file.display());
    fs::write(&file, "debug-pods = false\n").unwrap();
    offline(&["plugin", "approve", "--defaults", &policy]).exits(0);
    for verb in ["run", "rbac"] {
        offline(&[verb, "--debug-pods", &policy]).refuses(2, &["forbids debug pods"]);
    }
    let said = offline(&["--debug-image=busybox"]);
    assert!(said.exits(2).stderr.contains("--debug-pods"));
}
