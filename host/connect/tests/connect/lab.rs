//! What only a real API server and kubelet can confirm.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use futures::StreamExt;
use gather_connect::Connection;
use serde_json::{Value, json};

use crate::support::pki::{CertSpec, Pair};
use crate::support::{Machine, get};

const INSIDE: &str = "RUNS_ON_THE_LABS_NETWORK";

/// The lab has a network of its own, so the test runs itself again there.
#[test]
#[ignore = "needs the lab"]
fn a_real_cluster_agrees() {
    if std::env::var_os(INSIDE).is_some() {
        return tokio::runtime::Runtime::new().unwrap().block_on(inside());
    }
    let Some(lab) = gather_harness::lab() else {
        return;
    };
    let mut command = lab.command(std::env::current_exe().unwrap());
    let output = command
        .args(["--ignored", "a_real_cluster_agrees"])
        .env(INSIDE, "1")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && report.contains(" 1 passed"),
        "{report}"
    );
}

async fn inside() {
    let admin = PathBuf::from(std::env::var_os("KUBECONFIG").unwrap());
    let read = |name| std::fs::read_to_string(admin.with_file_name(name)).unwrap();
    let authority = Pair {
        certificate: read("ca.crt"),
        key: read("ca.key"),
    };
    let mut machine = Machine::new();

    machine.options.kubeconfig = Some(admin.clone());
    let connection = machine.connect().await.unwrap();
    let kubectls = String::from_utf8(machine.kubectl().unwrap().stdout).unwrap();
    assert!(kubectls.contains(&format!("Server Version: {}\n", connection.version)));
    assert_eq!(echo_in_a_pod(&connection).await, "hello\n");

    machine.options.impersonate = Some("jörg".into());
    assert_eq!(who_am_i(&machine).await, "jörg");

    machine.options.kubeconfig = None;
    let cluster = format!(
        "server: '{}', {}",
        connection.server,
        authority.as_authority()
    );
    let version_1 = CertSpec::new("ann", &[], Some(&authority)).issue();
    machine.configure(&cluster, &version_1.as_user());
    assert!(
        machine
            .message()
            .await
            .contains("does not let you act as \"jörg\"")
    );
    machine.options.impersonate = None;
    assert_eq!(who_am_i(&machine).await, "ann");

    let expired = CertSpec::new("ann", &[], Some(&authority)).issue_expired();
    machine.configure(&cluster, &expired.as_user());
    machine
        .fails_like_kubectl("the client certificate expired at")
        .await;
    machine.configure(&cluster, "token: hunter2");
    machine
        .fails_like_kubectl("expired, revoked or meant for another cluster")
        .await;

    kubectl_proxy_is_a_way_round(&machine).await;
}

/// Messages and the manual recommend `kubectl proxy` for the keys and ciphers that rustls lacks.
async fn kubectl_proxy_is_a_way_round(machine: &Machine) {
    let mut proxy = Command::new("kubectl")
        .args(["proxy", "--port", "0", "--reject-paths=^$"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(proxy.stdout.take().unwrap()).lines();
    let greeting = lines.next().unwrap().unwrap();
    let address = greeting.rsplit(' ').next().unwrap();
    machine.configure(&format!("server: 'http://{address}'"), "");
    let echo = match machine.connect().await {
        Ok(connection) => tokio::spawn(async move { echo_in_a_pod(&connection).await })
            .await
            .ok(),
        Err(_) => None,
    };
    proxy.kill().unwrap();
    proxy.wait().unwrap();
    assert_eq!(echo.as_deref(), Some("hello\n"));
}

async fn who_am_i(machine: &Machine) -> Value {
    let review = json!({ "apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview" });
    let request = http::Request::post("/apis/authentication.k8s.io/v1/selfsubjectreviews")
        .header("content-type", "application/json")
        .body(review.to_string().into_bytes());
    let client = machine.connect().await.unwrap().client;
    let review: Value = client.request(request.unwrap()).await.unwrap();
    review["status"]["userInfo"]["username"].clone()
}

async fn echo_in_a_pod(connection: &Connection) -> String {
    let pods = "/api/v1/namespaces/gpu-operator/pods";
    let query = "labelSelector=app.kubernetes.io/component=nvidia-driver&fieldSelector=spec.nodeName=gpu-0000";
    let list = get(connection, &format!("{pods}?{query}")).await.unwrap();
    let list: Value = serde_json::from_str(&list).unwrap();
    let pod = list["items"][0]["metadata"]["name"].as_str().unwrap();

    let query = "container=nvidia-driver-ctr&stdout=true&command=sh&command=-c&command=echo+hello";
    let request = http::Request::get(format!("{pods}/{pod}/exec?{query}")).body(Vec::new());
    let mut socket = connection
        .client
        .connect(request.unwrap())
        .await
        .unwrap()
        .into_stream();
    let mut stdout = Vec::new();
    while let Some(Ok(message)) = socket.next().await {
        match &*message.into_data() {
            [1, bytes @ ..] => stdout.extend(bytes),
            [3, status @ ..] if !status.is_empty() => {
                let status: Value = serde_json::from_slice(status).unwrap();
                assert_eq!(status["status"], "Success", "{status}");
            }
            _ => {}
        }
    }
    String::from_utf8(stdout).unwrap()
}
