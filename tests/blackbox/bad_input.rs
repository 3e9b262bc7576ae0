//! Each mistake gets one sentence with its cause and the next step, and costs the user nothing.

use std::fs;
use std::net::TcpListener;

use serde_json::json;
use tempfile::TempDir;

use crate::support::{Run, gather, kubectl, lab, offline};
use crate::world::real_pod;

fn kubeconfig(folder: &TempDir, server: &str) -> String {
    let config = json!({
        "current-context": "mine",
        "contexts": [{"name": "mine", "context": {"cluster": "mine"}}],
        "clusters": [{"name": "mine", "cluster": {"server": server}}],
    });
    let path = folder.path().join("kubeconfig");
    fs::write(&path, config.to_string()).unwrap();
    path.to_str().unwrap().to_owned()
}

#[test]
fn a_cluster_that_cannot_be_reached_leaves_no_folder() {
    let temp = TempDir::new().unwrap();
    let folder = temp.path().join("out");
    let run =
        |arguments: &[&str]| offline(&[&["-o", folder.to_str().unwrap()], arguments].concat());
    run(&[]).refuses(1, &["kubeconfig"]);

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let config = kubeconfig(&temp, &format!("http://{address}"));
    run(&["--kubeconfig", &config, "--context", "theirs"]).refuses(1, &["theirs", "mine"]);
    run(&["--kubeconfig", &config, "--command-timeout", "1s"]).refuses(1, &[&address]);
    run(&["--kubeconfig", &config, "--timeout", "1s"]).refuses(1, &["--timeout"]);
    assert!(!folder.exists());
}

#[test]
fn unknown_plugins_and_settings_are_wrong_usage() {
    offline(&["--only", "cluster,logs"]).refuses(2, &["\"logs\"", "operand-logs"]);
    offline(&["--skip", "nope"]).refuses(2, &["\"nope\""]);
    offline(&["--only", "cluster", "--skip", "cluster"]).refuses(2, &["no plugin"]);
    offline(&["--set", "mode=safe"]).refuses(2, &["PLUGIN.KEY=VALUE"]);
    offline(&["--set", "bug-report.mood=safe"]).refuses(2, &["\"mood\"", "mode"]);
    offline(&["--set", "bug-report.mode=fast"]).refuses(2, &["normal|safe|extra"]);
    offline(&["--set", "cluster.a=b"]).refuses(2, &["no settings"]);
    offline(&["--resume"]).refuses(2, &["--output"]);
    offline(&["plugin", "inspect", "nope"]).refuses(2, &["\"nope\"", "cluster"]);
    for flag in [
        "--timeout=5",
        "--concurrency=0",
        "--busy-nodes=x",
        "-n=A/b",
        "--file-limit=0",
    ] {
        assert!(
            offline(&[flag]).exits(2).stderr.contains("invalid value"),
            "{flag}"
        );
    }
}

#[test]
fn nothing_of_the_users_is_overwritten() {
    let temp = TempDir::new().unwrap();
    let path = |name: &str| temp.path().join(name).to_str().unwrap().to_owned();
    fs::create_dir(path("full")).unwrap();
    for name in ["full/notes", "file", "taken.tar.gz"] {
        fs::write(path(name), "mine").unwrap();
    }
    let before = crate::support::files_in(temp.path());

    offline(&["-o", &path("full")]).refuses(1, &["not empty", "--output"]);
    offline(&["-o", &path("full"), "--resume"]).refuses(1, &["no run to resume"]);
    offline(&["-o", &path("file")]).refuses(1, &["not a folder"]);
    offline(&["-o", &path("file/below")]).refuses(1, &["cannot write", "--output"]);
    offline(&["-o", &path("taken")]).refuses(1, &["taken.tar.gz", "already exists"]);
    assert_eq!(crate::support::files_in(temp.path()), before);
    assert_eq!(fs::read_dir(&temp).unwrap().count(), 3);
}

#[test]
#[ignore = "needs the lab"]
fn a_finished_bundle_is_not_collected_over() {
    let lab = lab!();
    let mut run: Run = gather(&lab, &["--only", "nvidiadriver"]);
    let manifest = run.manifest();
    run.again(&lab, "admin", &[])
        .said
        .refuses(1, &["already holds a bundle", "--resume"]);
    assert_eq!(run.manifest(), manifest);
}

#[test]
#[ignore = "needs the lab"]
fn no_gpu_operator_or_two_of_them_asks_for_the_namespace() {
    let lab = lab!();
    gather(&lab, &["-n", "gpu-oprator"])
        .said
        .refuses(1, &["gpu-oprator", "does not exist"]);

    let mut impostor = real_pod("impostor", json!({"app": "gpu-operator"}), &[("main", "")]);
    impostor["metadata"]["namespace"] = "default".into();
    impostor["spec"]["nodeName"] = "gpu-0001".into();
    lab.apply(&impostor.to_string());
    let trusted = gather(&lab, &["--only", "nvidiadriver"]);
    assert_eq!(
        trusted.exits(0).manifest()["cluster"]["namespace"],
        "gpu-operator"
    );
    kubectl(&lab, "delete clusterpolicies.nvidia.com --all");
    gather(&lab, &[])
        .said
        .refuses(1, &["default, gpu-operator", "-n"]);
}
