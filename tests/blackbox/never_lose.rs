//! `complete: true` is proven, and a run that ends early can be taken up again.

use std::process::{Child, Command};

use gather_harness::Lab;
use serde_json::json;

use crate::support::{GATHER, Run, Said, eventually, files_in, gather, kubectl, lab, record};
use crate::world::{real_pod, start};

const DRIVER_LOG: &str = "gpu_operand_pod_nvidia-driver-daemonset-n0003.log";
const REPORT: &str = "nvidia-bug-report_gpu-0003.log.gz";

fn signal(child: &Child, name: &str) {
    assert!(
        Command::new("kill")
            .args([name, &child.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
}

/// Starts a run and waits until all that is left are reports that take ten minutes.
fn stuck_on_reports(lab: &Lab, run: &Run, arguments: &[&str]) -> Child {
    lab.control(&["set", "report-seconds", "600"]);
    let before = record(lab, "reports-run").len();
    let child = run.start(lab, "admin", arguments);
    eventually("only the reports are left", || {
        record(lab, "reports-run").len() == before + 8
            && run.text("must-gather.log").contains("operand-logs: done")
    });
    child
}

#[test]
fn what_was_cut_is_kept_and_marked() {
    let lab = lab!();
    let healthy = gather(&lab, &[]);
    for fault in ["cut", "cut-line"] {
        // A log that is cut at a line's end is doubted only on a node with other trouble.
        lab.fault("gpu-0003", &format!("{fault} smi-hang"));
        let run = gather(&lab, &["--command-timeout", "5s"]);
        assert!(
            run.exits(3).incomplete().contains(&DRIVER_LOG.to_owned()),
            "{fault}"
        );
        assert!(
            healthy
                .text(DRIVER_LOG)
                .starts_with(&run.text(DRIVER_LOG)[..10_000])
        );
        for path in run
            .complete()
            .iter()
            .filter(|path| path.starts_with("gpu_operand_pod_"))
        {
            assert!(
                path.ends_with("descr") || run.bytes(path) == healthy.bytes(path),
                "{path}"
            );
        }
    }
}

#[test]
fn a_cut_exec_is_not_believed_when_it_reports_success() {
    let lab = lab!();
    lab.control(&["set", "cut-bytes", "200000"]);
    lab.fault("gpu-0003", "cut");
    let run = gather(&lab, &["--only", "bug-report"]);
    assert_eq!(
        run.exits(3)
            .has_problem(&["gpu-0003 cut-short"])
            .incomplete(),
        [REPORT]
    );
    assert!(run.text(REPORT).starts_with("bug report of gpu-0003"));
    assert_eq!(lab.leftovers(), [""; 0]);
}

#[test]
fn what_was_cut_once_is_fetched_again() {
    let lab = lab!();
    let arguments = ["--only", "bug-report,operand-logs"];
    let healthy = gather(&lab, &arguments);
    // In full, since an exec's URL ends in the container's name too.
    let log = "/containerLogs/gpu-operator/nvidia-driver-daemonset-n0003/nvidia-driver-ctr?";
    lab.fault("gpu-0003", &format!("cut:1@/exec/ cut:2@{log}"));
    let run = gather(&lab, &arguments);
    let fired = record(&lab, "faults-fired");
    let cuts_of = |url| fired.iter().filter(|line| line.contains(url)).count();
    assert_eq!((cuts_of("/exec/"), cuts_of(log)), (1, 2), "{fired:?}");
    for path in [DRIVER_LOG, REPORT] {
        assert!(run.exits(0).bytes(path) == healthy.bytes(path), "{path}");
    }
}

#[test]
fn a_log_that_grows_is_not_taken_for_cut_on_a_troubled_node() {
    let lab = lab!();
    let script = [("main", "while :; do echo tick; sleep 0.05; done")];
    start(
        &lab,
        &real_pod("chatty", json!({"app": "nvidia-chatty"}), &script),
    );
    lab.fault("gpu-0000", "smi-hang");
    let run = gather(
        &lab,
        &[
            "--only",
            "operand-logs,device-usage",
            "--command-timeout",
            "5s",
        ],
    );
    assert_eq!(run.exits(3).incomplete(), ["gpu_device_usage_gpu-0000.log"]);
}

#[test]
fn a_signal_or_the_time_limit_still_gives_an_archive_and_clean_nodes() {
    let lab = lab!();
    for name in ["-INT", "-TERM", "none"] {
        let mut run = Run::new();
        let limit = if name == "none" { "15s" } else { "10m" };
        let child = stuck_on_reports(&lab, &run, &["--timeout", limit]);
        if name != "none" {
            // As sudo does, which passes on what the terminal has already delivered.
            signal(&child, name);
            signal(&child, name);
        }
        run.finish(child)
            .exits(3)
            .has_problem(&["bug-report - interrupted"]);
        assert!(run.complete().contains(&DRIVER_LOG.to_owned()) && !run.has(REPORT));
        assert!(
            Command::new("gzip")
                .arg("-t")
                .arg(run.archive())
                .status()
                .unwrap()
                .success()
        );
        assert!(
            !run.problems().iter().any(|p| p.contains("leftover")),
            "{:#?}",
            run.problems()
        );
        eventually("nothing is left", || lab.leftovers().is_empty());
    }
}

#[test]
fn a_second_signal_leaves_at_once() {
    let lab = lab!();
    let mut run = Run::new();
    let child = stuck_on_reports(&lab, &run, &[]);
    // Runners that cannot confirm their end keep the first signal from finishing the run.
    let runners = lab.control(&["leftovers"]);
    let stop = runners
        .lines()
        .filter(|line| line.starts_with("process gpu-0000 "));
    let pids = stop
        .map(|line| line.split(' ').nth(3).unwrap())
        .collect::<Vec<_>>()
        .join(" ");
    let send = |name: &str| {
        let pod = "nvidia-driver-daemonset-n0000";
        kubectl(&lab, &format!("exec {pod} -- kill {name} {pids}"));
    };
    send("-STOP");
    signal(&child, "-INT");
    std::thread::sleep(std::time::Duration::from_millis(800));
    signal(&child, "-INT");
    assert!(run.finish(child).said.exits(1).stderr.contains("--resume"));
    assert!(!run.archive().exists());
}

#[test]
fn after_sigkill_resume_fetches_only_what_is_missing() {
    let lab = lab!();
    let mut run = Run::new();
    let mut child = stuck_on_reports(&lab, &run, &[]);
    run.again(&lab, "admin", &["--resume"])
        .said
        .refuses(1, &["another gather"]);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!run.archive().exists() && !run.has("manifest.json"));
    let on_disk = files_in(&run.folder());
    assert!(
        !on_disk
            .values()
            .any(|bytes| String::from_utf8_lossy(bytes).contains("CANARY"))
    );

    std::fs::write(run.folder().join(DRIVER_LOG), "damaged").unwrap();
    lab.control(&["reset"]);
    run.again(&lab, "admin", &["--resume"]).exits(0);
    let requests = record(&lab, "kubelet-requests");
    let logs = Vec::from_iter(
        requests
            .iter()
            .filter(|line| line.contains("containerLogs")),
    );
    assert!(
        logs.len() == 2 && logs.iter().all(|line| line.contains("gpu-0003")),
        "{logs:#?}"
    );
    assert_eq!(record(&lab, "reports-run").len(), 8);
    // It also records the lists of the YAML files that it kept.
    let (mut resumed, fresh) = (run.complete(), gather(&lab, &[]).complete());
    resumed.retain(|path| !path.starts_with("gather/recorded/") || fresh.contains(path));
    assert_eq!(resumed, fresh);
}

#[test]
fn resume_fills_gaps_and_never_replaces_a_partial_file_with_less() {
    let lab = lab!();
    lab.fault("gpu-0003", "cut");
    let mut run = gather(&lab, &[]);
    let partial = run.exits(3).bytes(DRIVER_LOG);
    lab.fault("gpu-0003", "refuse");
    assert!(
        run.again(&lab, "admin", &["--resume"])
            .exits(3)
            .bytes(DRIVER_LOG)
            == partial
    );

    lab.control(&["reset"]);
    assert_eq!(
        run.again(&lab, "admin", &["--resume"])
            .exits(0)
            .incomplete(),
        [""; 0]
    );
    assert_eq!(record(&lab, "reports-run"), ["gpu-0003"]);
}

#[test]
fn resume_refuses_another_cluster_and_a_change_of_redaction() {
    let lab = lab!();
    let mut run = gather(&lab, &["--only", "nvidiadriver"]);
    let before = files_in(run.temp.path());
    run.again(&lab, "admin", &["--resume", "--no-redact"])
        .said
        .refuses(1, &["with redaction"]);
    let other = gather_harness::lab_with(&["--nodes", "1"]).unwrap();
    run.again(&other, "admin", &["--resume"])
        .said
        .refuses(1, &["another cluster"]);
    assert!(files_in(run.temp.path()) == before);
}

#[test]
fn after_a_full_disk_the_folder_can_be_resumed() {
    let lab = lab!();
    let mut run = Run::new();
    let script = r#"
        mkdir "$1/small" && mount -t tmpfs -o "size=$2" tmpfs "$1/small" || exit 9
        "$0" -o "$1/small/bundle"; status=$?
        cp -a "$1"/small/* "$1" && exit $status"#;
    // Full while collecting, then full only while archiving.
    for size in ["3m", "15m"] {
        let mut command = lab.command("unshare");
        command
            .args(["--mount", "sh", "-c", script, GATHER])
            .arg(run.temp.path())
            .arg(size);
        let said = Said::from(command.output().unwrap());
        let last = said.exits(1).stderr.lines().last().unwrap();
        assert!(
            last.contains("No space left") && last.contains("--resume"),
            "{last}"
        );
        assert!(!run.archive().exists());
        assert_eq!(
            run.again(&lab, "admin", &["--resume"])
                .exits(0)
                .incomplete(),
            [""; 0]
        );
        run = Run::new();
    }
}

#[test]
fn resume_fetches_the_log_of_a_crash_since_and_keeps_the_reason_of_what_it_leaves() {
    let lab = lab!();
    let script =
        "until [ -e /scratch/crash ]; do sleep 0.2; done; rm /scratch/crash; echo broke; exit 1";
    start(
        &lab,
        &real_pod("later", json!({"app": "nvidia-later"}), &[("main", script)]),
    );
    lab.fault("gpu-0002", "report-hang");
    let arguments = [
        "--only",
        "operand-logs,bug-report",
        "--command-timeout",
        "5s",
    ];
    let mut run = gather(&lab, &arguments);
    let problems = run.exits(3).problems();

    kubectl(&lab, "exec later -- touch /scratch/crash");
    let restarts = "get pod later -o jsonpath={.status.containerStatuses[0].restartCount}";
    eventually("it has restarted", || kubectl(&lab, restarts) == "1");
    run.again(&lab, "admin", &[&arguments[..], &["--resume"]].concat());
    assert_eq!(run.exits(3).problems(), problems);
    assert!(
        run.text("gpu_operand_pod_later.previous.log")
            .contains("broke")
    );
}
