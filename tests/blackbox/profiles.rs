//! The `pprof` plugin, against a real Go program and the real `go tool pprof`.

use std::process::Command;

use gather_harness::Lab;
use serde_json::{Value, json};

use crate::support::{NS, Run, assert_some_line, gather, gather_as, kubectl, lab};
use crate::world::{start, unlabel};

const OPERATOR: &str = "gpu-operator-7d9c6b5f4-x2k8q";

fn profile_type(run: &Run, path: &str) -> String {
    let mut go = Command::new("go");
    let said = go
        .args(["tool", "pprof", "-top"])
        .arg(run.folder().join(path));
    let said = said.output().unwrap();
    assert!(said.status.success(), "{path}: {said:?}");
    let text = String::from_utf8(said.stdout).unwrap();
    let kind = text.lines().find_map(|line| line.strip_prefix("Type: "));
    kind.unwrap().to_owned()
}

/// Another operator pod, which serves on loopback only and ignores its arguments.
fn start_operator(lab: &Lab, name: &str, arguments: Value) {
    let script = "exec etcd --enable-pprof --data-dir /tmp/etcd --log-level error \
        --listen-client-urls http://127.0.0.1:7070 --advertise-client-urls http://127.0.0.1:7070";
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": name, "namespace": NS, "labels": {"app": "gpu-operator"}},
        "spec": {"nodeName": "gpu-0000", "terminationGracePeriodSeconds": 0, "containers": [{
            "name": "gpu-operator", "image": "lab.invalid/operator:v1",
            "command": ["sh", "-c", script, "sh"], "args": arguments,
            "env": [{"name": "PORT", "value": "7070"}],
            "readinessProbe": {"periodSeconds": 1, "exec": {
                "command": ["sh", "-c", "case $(cat /proc/net/tcp) in *:1B9E*) ;; *) false ;; esac"],
            }},
        }]},
    });
    start(lab, &pod);
}

#[test]
#[ignore = "needs the lab"]
fn go_opens_every_profile_after_redaction() {
    let lab = lab!();
    if Command::new("go").arg("version").output().is_err() {
        return gather_harness::skip("go is not installed");
    }
    let settings = ["cpu-seconds=1", "heap-profiles=3", "heap-seconds=1"];
    let settings = settings.map(|setting| format!("--set=pprof.{setting}"));
    let mut arguments = vec!["--only", "pprof", "-n", NS];
    arguments.extend(settings.iter().map(String::as_str));
    let run = gather_as(&lab, "confined", &arguments);
    assert_eq!(run.exits(0).manifest()["redacted"], true);
    for (name, kind) in [
        ("cpu", "cpu"),
        ("heap", "inuse_space"),
        ("heap-3", "inuse_space"),
        ("allocs", "alloc_space"),
        ("goroutine", "goroutine"),
    ] {
        assert_eq!(profile_type(&run, &format!("pprof/{name}.pb.gz")), kind);
    }
    assert!(run.text("pprof/metrics.txt").contains("\ngo_goroutines "));
    let time_of = |path: &str| {
        let job = run.journal().into_iter().find(|job| job["file"] == path);
        let time = job.unwrap()["time"].as_str().unwrap().to_owned();
        time.parse::<jiff::Timestamp>().unwrap()
    };
    let apart = time_of("pprof/heap-3.pb.gz").duration_since(time_of("pprof/heap-2.pb.gz"));
    assert!(apart.as_millis() > 500, "{apart}");

    gather_as(&lab, "viewer", &arguments)
        .exits(3)
        .has_problem(&["forbidden", "pods/portforward"]);
}

#[test]
#[ignore = "needs the lab"]
fn the_address_is_read_in_every_form_and_a_closed_port_is_a_gap() {
    let lab = lab!();
    let arguments = ["--only", "pprof", "--set", "pprof.cpu-seconds=0"];
    unlabel(&lab, OPERATOR);
    let off = json!(["--metrics-bind-address=0", "--pprof-bind-address=0"]);
    start_operator(&lab, "off", off);
    start_operator(&lab, "unset", json!(["-metrics-bind-address", "0"]));
    let run = gather(&lab, &arguments);
    let notes = run.exits(0).notes();
    assert_some_line(&notes, &["operator.pprof.bindAddress"]);
    assert!(notes.len() == 1 && !run.has("pprof"), "{notes:?}");

    let two_words = json!([
        "--pprof-bind-address=:1",
        "--pprof-bind-address",
        "localhost:$(PORT)"
    ]);
    start_operator(&lab, "loopback", two_words);
    kubectl(&lab, "label pod off unset app-");
    let run = gather(&lab, &arguments);
    run.exits(3)
        .has_problem(&[":8080/metrics", "nothing listens"]);
    assert_eq!(run.problems().len(), 1);
    assert!(run.complete().contains(&"pprof/heap.pb.gz".to_owned()));
}
