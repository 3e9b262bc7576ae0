//! Every log is proven whole, and no line that was once fetched is lost again.

use std::fs;

use gather_harness::Lab;
use serde_json::{Value, json};

use crate::support::{
    Run, assert_some_line, eventually, gather, kubectl, lab, offline, record, stdout_of,
};
use crate::world::{real_pod, start};

const LOGS: &str = "--only=operand-logs";
/// Prints 3,000 lines that name its run, and crashes when a file tells it to.
const CRASHES_ON_REQUEST: &str = "echo >>/scratch/runs; run=$(wc -l </scratch/runs); i=0
    while [ $((i += 1)) -le 3000 ]; do echo run $run line $i; done
    until [ -e /scratch/crash ]; do sleep 0.1; done; rm /scratch/crash; echo run $run broke; exit 1";

fn operand(name: &str, script: &str) -> Value {
    real_pod(name, json!({"app": "nvidia-test"}), &[("main", script)])
}

fn await_line(lab: &Lab, pod: &str, line: &str) {
    eventually(line, || {
        kubectl(lab, &format!("logs {pod} --tail=2")).contains(line)
    });
}

fn crash(lab: &Lab, pod: &str) {
    kubectl(lab, &format!("exec {pod} -- touch /scratch/crash"));
    let state = format!("get pod {pod} -o jsonpath={{..restartCount}}{{..ready}}");
    eventually("it runs again", || kubectl(lab, &state) == "1true");
    await_line(lab, pod, "run 2 line 3000");
}

/// The same pod on gpu-0003, which can have faults.
fn add_virtual_twin(lab: &Lab, real: &str) {
    let mut pod: Value =
        serde_json::from_str(&kubectl(lab, &format!("get pod {real} -o json"))).unwrap();
    let name = real.replace("n0000", "n0003");
    pod["metadata"] =
        json!({"name": name, "namespace": "gpu-operator", "labels": {"app": "nvidia-test"}});
    pod["spec"]["nodeName"] = "gpu-0003".into();
    lab.apply(&pod.to_string());
    crate::world::patch_status(lab, &format!("pod/{name}"), pod["status"].clone());
}

#[test]
#[ignore = "needs the lab"]
fn a_real_cut_of_the_kubelets_connection_loses_no_line() {
    let lab = lab!();
    let script = "i=0; while [ $((i += 1)) -le 150000 ]; do echo line $i; done; sleep infinity";
    start(&lab, &operand("long", script));
    await_line(&lab, "long", "line 150000");
    let mut run = Run::new();
    let child = run.start(&lab, "admin", &[LOGS, "--node=gpu-0000"]);
    // No other file gets this large.
    eventually("the log is under way", || {
        let spools = fs::read_dir(run.folder().join(".partial"))
            .into_iter()
            .flatten();
        let mut sizes = spools
            .flatten()
            .flat_map(|it| it.metadata())
            .map(|it| it.len());
        sizes.any(|bytes| bytes > 500_000)
    });
    let cut = stdout_of(lab.command("ss").args(["-HK", "dport = :10250"]));
    let log = run.finish(child).exits(0).text("gpu_operand_pod_long.log");
    assert!(cut.contains(":10250"), "this kernel cannot cut connections");
    let numbers = log
        .lines()
        .map(|line| line.rsplit(' ').next().unwrap().parse().ok());
    assert!(
        numbers.eq((1..=150_000).map(Some)),
        "{} lines",
        log.lines().count()
    );
}

#[test]
#[ignore = "needs the lab"]
fn a_lone_cut_at_a_lines_end_or_before_the_first_byte_is_noticed() {
    let lab = lab!();
    let arguments = [LOGS, "--node=gpu-0003"];
    let path = "gpu_operand_pod_nvidia-driver-daemonset-n0003.log";
    let whole = gather(&lab, &arguments).exits(0).bytes(path);
    // With no bytes allowed, the one cut falls on the request for the newest line.
    for bytes in ["20000", "0"] {
        lab.control(&["set", "cut-bytes", bytes]);
        lab.fault("gpu-0003", "cut-line:1@/nvidia-driver-ctr?");
        assert!(gather(&lab, &arguments).exits(0).bytes(path) == whole);
    }
    assert_eq!(record(&lab, "faults-fired").len(), 2);
}

#[test]
#[ignore = "needs the lab"]
fn logs_of_unusual_shapes_are_not_taken_for_cut() {
    let lab = lab!();
    let long = "head -c 300000 /dev/zero | tr '\\0' x";
    let containers = [
        (
            "growing",
            "while :; do echo tick; echo tock >&2; sleep 0.01; done",
        ),
        ("silent", "sleep infinity"),
        (
            "in-parts",
            &format!("echo first; {long}; echo end; sleep infinity"),
        ),
        (
            "unterminated",
            "echo first; printf 'last words'; exec sleep infinity >&-",
        ),
    ];
    start(
        &lab,
        &real_pod("shapes", json!({"app": "nvidia-test"}), &containers),
    );
    await_line(&lab, "shapes -c in-parts", "end");
    let run = gather(&lab, &[LOGS, "--node=gpu-0000"]);
    let log = run.exits(0).text("gpu_operand_pod_shapes.log");
    assert!(log.contains(&format!(" {}end\n", "x".repeat(300_000))));
    assert!(log.ends_with(" last words\n"));
}

#[test]
#[ignore = "needs the lab"]
fn containers_that_start_or_crash_during_the_run_are_fetched_at_its_end() {
    let lab = lab!();
    start(&lab, &operand("crashing", CRASHES_ON_REQUEST));
    await_line(&lab, "crashing", "run 1 line 3000");
    lab.control(&["set", "report-seconds", "600"]);
    let mut run = Run::new();
    let child = run.start(
        &lab,
        "admin",
        &["--only=operand-logs,bug-report", "--node=gpu-0000"],
    );
    eventually("only the report is left", || {
        !record(&lab, "reports-run").is_empty()
            && run.text("must-gather.log").contains("operand-logs: done")
    });
    crash(&lab, "crashing");
    start(&lab, &operand("late", "echo newcomer; sleep infinity"));
    await_line(&lab, "late", "newcomer");
    // Ends the report's sleep.
    let leftovers = lab.control(&["leftovers"]);
    let sleeper = leftovers
        .lines()
        .find(|line| line.ends_with("sleep 600"))
        .unwrap();
    let pid = sleeper.split(' ').nth(3).unwrap();
    kubectl(
        &lab,
        &format!("exec nvidia-driver-daemonset-n0000 -- kill {pid}"),
    );

    let log = run
        .finish(child)
        .exits(0)
        .text("gpu_operand_pod_crashing.log");
    assert!(log.contains("run 1 line 1\n") && log.ends_with("run 2 line 3000\n"));
    assert_eq!(log.lines().count(), 6000);
    assert!(
        run.text("gpu_operand_pod_crashing.previous.log")
            .ends_with("run 1 broke\n")
    );
    assert!(run.text("gpu_operand_pod_late.log").contains("newcomer"));

    let (bundle, replayed) = (run.folder(), run.temp.path().join("replayed"));
    let [bundle, output] = [&bundle, &replayed].map(|path| path.to_str().unwrap());
    offline(&["--replay", bundle, "-o", output, LOGS]).exits(0);
    assert!(
        fs::read(replayed.join("gpu_operand_pod_late.log")).unwrap()
            == run.bytes("gpu_operand_pod_late.log")
    );
}

#[test]
#[ignore = "needs the lab"]
fn a_resumed_run_keeps_the_lines_of_a_container_that_has_since_restarted() {
    let lab = lab!();
    start(&lab, &operand("crashing-n0000", CRASHES_ON_REQUEST));
    await_line(&lab, "crashing-n0000", "run 1 line 3000");
    add_virtual_twin(&lab, "crashing-n0000");
    lab.fault("gpu-0003", "cut@/crashing");
    let (mut run, path) = (
        gather(&lab, &[LOGS, "--node=gpu-0003"]),
        "gpu_operand_pod_crashing-n0003.log",
    );
    let partial = run.exits(3).text(path);
    assert!(partial.contains("run 1 line 100\n"));

    crash(&lab, "crashing-n0000");
    lab.fault("gpu-0003", "none");
    let log = run
        .again(&lab, "admin", &[LOGS, "--resume"])
        .exits(0)
        .text(path);
    let later = log.strip_prefix(&partial).unwrap();
    assert_eq!(
        later
            .lines()
            .filter(|line| line.contains("run 2 line"))
            .count(),
        3000
    );
}

#[test]
#[ignore = "needs the lab"]
fn rotated_logs_come_from_healthy_nodes_and_the_missing_start_is_noted() {
    let lab = lab!();
    let run = gather(&lab, &["--only=node-runtime", "--node=gpu-0001"]);
    let rotated = run.exits(0).text("nodes/gpu-0001/rotated-logs.log");
    assert!(rotated.contains("oldest") && !rotated.contains("tenant"));
    let container = "nvidia-driver-daemonset-x7k2p/nvidia-driver-ctr";
    assert_some_line(
        &run.notes(),
        &["gpu-0001", "start of the log is missing", container],
    );
}
