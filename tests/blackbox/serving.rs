//! `gather serve`, with the real kubectl.

mod like_the_cluster;
pub(crate) mod served;

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use regex::bytes::Regex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::offline;
use served::{Served, without_ages};

const EXPORTER: &str = "nvidia-dcgm-exporter-n0001";

fn recorded() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/recorded.tar.gz")
}

/// Only the files that must-gather.sh writes too.
fn in_the_scripts_layout() -> (TempDir, PathBuf) {
    let temp = TempDir::new().unwrap();
    let archive = flate2::read::GzDecoder::new(fs::File::open(recorded()).unwrap());
    tar::Archive::new(archive).unpack(temp.path()).unwrap();
    let folder = fs::read_dir(temp.path())
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    for path in fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() {
            fs::remove_dir_all(path).unwrap();
        } else if path.extension().is_some_and(|e| e == "json" || e == "html") {
            fs::remove_file(path).unwrap();
        }
    }
    (temp, folder)
}

fn replace_in(path: &Path, pattern: &str, with: &str) {
    let (pattern, text) = (Regex::new(pattern).unwrap(), fs::read(path).unwrap());
    fs::write(path, pattern.replace_all(&text, with.as_bytes())).unwrap();
}

#[test]
fn a_bundle_of_the_scripts_is_served_as_far_as_its_files_allow() {
    let (temp, folder) = in_the_scripts_layout();
    let text =
        |name: &str| String::from_utf8_lossy(&fs::read(folder.join(name)).unwrap()).into_owned();
    let (nodes, pods) = (text("gpu_nodes.descr"), text("gpu_operand_pods.status"));
    let node_table = text("gpu_nodes.status");
    for name in [
        "gpu_operand_pods.yaml",
        "gpu_nodes.descr",
        "gpu_nodes.labels",
    ] {
        replace_in(&folder.join(name), "\n", "\r\n");
    }
    let old_log = folder.join("gpu_operand_pod_nvidia-dcgm-exporter-n0002.log");
    replace_in(&old_log, r"\] \S+Z ", "] ");
    replace_in(&old_log, "validation done\n", "validation done");
    let driver_log = folder.join("gpu_operand_pod_nvidia-driver-daemonset-n0002.log");
    let line = |second, text: &str| {
        format!(
            "[pod/nvidia-driver-daemonset-n0002/nvidia-driver-ctr] 2025-01-01T02:00:0{second}.000000000+02:00 {text}\n"
        )
    };
    let long = "x".repeat(200_000);
    fs::write(
        driver_log,
        [line(1, "one"), line(2, &long), line(3, "three")].concat(),
    )
    .unwrap();
    fs::create_dir(folder.join("acme")).unwrap();
    let third_party = "apiVersion: acme.example/v2\nkind: FabricPolicy\nmetadata:\n  name: east\n";
    fs::write(folder.join("acme/fabric.yaml"), third_party).unwrap();
    let Some(served) = Served::start(temp.path()) else {
        return;
    };

    // The ages are those of the time of collection, which the script does not write down.
    assert_eq!(
        without_ages(&served.prints("get pods -o wide")),
        without_ages(&pods)
    );
    let ages = served.prints("get pods --no-headers");
    assert!(ages.lines().all(|row| row.ends_with('s')), "{ages}");
    let rebuilt = served.says("get nodes -o wide", 0, "rebuilt from the text");
    assert_eq!(without_ages(&rebuilt), without_ages(&node_table));
    let description = text(&format!("gpu_operand_pod_{EXPORTER}.descr"));
    let ours = served.says(
        &format!("describe pod {EXPORTER}"),
        0,
        "worked out from their ages",
    );
    assert_eq!(without_ages(&ours), without_ages(&description));
    let last_node = nodes.rsplit("\n\n\n").next().unwrap();
    assert_eq!(
        without_ages(&served.prints("describe node gpu-0002")),
        without_ages(last_node)
    );
    assert!(
        served
            .prints("events -A")
            .contains("Node state is now upgrade-done")
    );
    assert!(
        served
            .says("version", 0, "a kubelet's stands in")
            .contains("Server Version: v1.")
    );

    let operator = served.prints("logs -l app=gpu-operator --tail 1 --timestamps");
    assert_eq!(
        operator.lines().last(),
        text("gpu_operator_pod.log").lines().last()
    );
    let previous = served.prints(&format!("logs {EXPORTER} -p --prefix --timestamps"));
    assert_eq!(
        previous,
        text(&format!("gpu_operand_pod_{EXPORTER}.previous.log"))
    );
    let driver = "logs nvidia-driver-daemonset-n0002";
    let since = served.prints(&format!("{driver} --since-time 2025-01-01T00:00:02Z"));
    assert!(
        since == format!("{long}\nthree\n")
            && since == served.prints(&format!("{driver} --tail 2"))
    );
    served.says(
        &format!("{driver} -c k8s-driver-manager"),
        1,
        "must-gather.sh stops at",
    );
    let unstamped = "logs nvidia-dcgm-exporter-n0002 -c toolkit-validation --timestamps";
    assert_eq!(
        served.says(unstamped, 0, "without timestamps"),
        "toolkit-validation done"
    );

    let theirs = served.says(
        "get fabricpolicies -o name",
        0,
        "does not say whether it holds all",
    );
    assert_eq!(theirs, "fabricpolicy.acme.example/east\n");
    assert!(served.prints("api-resources").contains("acme.example/v2"));
}

#[test]
fn what_the_bundle_lacks_is_never_an_empty_list() {
    let Some(served) = Served::start(&recorded()) else {
        return;
    };
    served.says("get secrets", 1, "the bundle holds no secrets");
    served.says(
        "get ds -n kube-system",
        1,
        "holds only those in gpu-operator",
    );
    served.says(
        "get ds -A",
        0,
        "Warning: of daemonsets.apps, the bundle holds only those in",
    );
    served.says(
        "get ds kube-proxy -n kube-system",
        1,
        "is not in the bundle",
    );
    served.says(
        "get all",
        0,
        "Warning: not in the bundle: replicationcontrollers, services",
    );
    served.says(
        "describe clusterpolicy",
        0,
        "Warning: of events, the bundle holds only",
    );
    let policies = without_ages(&served.prints("get clusterpolicy"));
    assert!(
        policies.starts_with("NAME STATUS AGE\ncluster-policy ready 20"),
        "{policies}"
    );
    let ages = served.prints("get pods --no-headers");
    assert!(ages.lines().all(|row| row.ends_with('s')), "{ages}");

    let (temp, folder) = in_the_scripts_layout();
    fs::remove_file(folder.join("gpu_nodes.descr")).unwrap();
    fs::write(folder.join("gpu_operand_ds.yaml"), "").unwrap();
    let served = Served::start(temp.path()).unwrap();
    served.says("get ds", 1, "the bundle holds no daemonsets.apps");
    let nodes = served.prints("get nodes -l nvidia.com/gpu.present=true --no-headers");
    assert_eq!(nodes.matches(" Ready ").count(), 3, "{nodes}");
}

#[test]
fn it_is_private_and_read_only_and_leaves_nothing() {
    for signal in [Signal::INT, Signal::TERM] {
        let Some(mut served) = Served::start(&recorded()) else {
            return;
        };
        let kubeconfig = served.kubeconfig.clone();
        assert_eq!(
            kubeconfig.metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
        if signal == Signal::INT {
            refuses_strangers_and_changes(&served);
        }

        // A watch prints what there is and then waits, and does not keep the server from ending.
        let mut watch = served.command("get nodes -w -o name -v 6");
        let mut watch = watch
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut remarks = BufReader::new(watch.stderr.take().unwrap())
            .lines()
            .map(Result::unwrap);
        assert!(remarks.any(|line| line.contains("a bundle never changes")));
        let followed = served.prints(&format!("logs -f {EXPORTER}"));
        assert_eq!(followed, served.prints(&format!("logs {EXPORTER}")));
        assert!(watch.try_wait().unwrap().is_none());

        kill_process(Pid::from_child(&served.process), signal).unwrap();
        assert_eq!(served.process.wait().unwrap().code(), Some(0));
        assert!(!kubeconfig.parent().unwrap().exists());
        assert!(!remarks.any(|line| line.contains("watch=true")));
        watch.wait().unwrap();
    }
}

fn refuses_strangers_and_changes(served: &Served) {
    let config: Value = serde_json::from_slice(&fs::read(&served.kubeconfig).unwrap()).unwrap();
    let token = config["users"][0]["user"]["token"].as_str().unwrap();
    for wrong in ["wrong", &token[1..], &format!("{token}0")] {
        served.says(
            &format!("get --raw /version --token {wrong}"),
            1,
            "Unauthorized",
        );
    }
    // Given no token, kubectl would ask for a password.
    let server = config["clusters"][0]["cluster"]["server"].as_str().unwrap();
    assert!(server.starts_with("https://127.0.0.1:"));
    let mut curl = Command::new("curl");
    curl.args([
        "--insecure",
        "--noproxy",
        "*",
        &format!("{server}/api/v1/pods"),
    ]);
    let status: Value = serde_json::from_slice(&curl.output().unwrap().stdout).unwrap();
    assert_eq!(status["code"], 401);

    let manifest = served.kubeconfig.with_file_name("pod.json");
    fs::write(
        &manifest,
        served.prints(&format!("get pod {EXPORTER} -o json")),
    )
    .unwrap();
    let apply = format!("apply -f {}", manifest.display());
    for change in [
        &format!("delete pod {EXPORTER}"),
        "label node gpu-0001 a=b",
        &apply,
    ] {
        served.says(change, 1, "nothing can be changed");
    }
    for connection in ["exec POD -- true", "port-forward POD :9400"] {
        served.says(
            &connection.replace("POD", EXPORTER),
            1,
            "no container or port to connect to",
        );
    }
}

#[test]
fn what_is_no_bundle_or_has_no_objects_is_refused() {
    let temp = TempDir::new().unwrap();
    let serve = || offline(&["serve", temp.path().to_str().unwrap()]);
    fs::write(temp.path().join("notes.txt"), "no bundle").unwrap();
    serve().refuses(1, &["is not a bundle"]);
    fs::write(temp.path().join("gpu_operator_pod.log"), "a line\n").unwrap();
    serve().refuses(1, &["holds no Kubernetes objects", "gather analyze"]);
}
