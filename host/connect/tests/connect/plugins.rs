//! Exec credential plugins.

use std::time::Duration;

use futures::future::try_join_all;
use serde_json::{Value, json};

use crate::support::pki::{CLIENT, CertSpec};
use crate::support::server::{reply, version};
use crate::support::{CA, Machine, get, wait_until_renewal_is_allowed};

const V1: &str = "client.authentication.k8s.io/v1";

/// Runs `script` in the home folder. It goes through `sh`, because executing a file that was just
/// written can fail with ETXTBSY.
fn plugin(machine: &Machine, script: &str, fields: &str) -> String {
    let home = machine.path("");
    let script = machine.write("plugin", format!("cd {home:?}; echo >> runs; {script}"));
    format!(
        "exec: {{apiVersion: {V1}, interactiveMode: IfAvailable, command: sh, args: [{script:?}, hunter2], {fields}}}"
    )
}

fn answer_with(machine: &Machine, status: Value) {
    let answer = json!({ "apiVersion": V1, "kind": "ExecCredential", "status": status });
    machine.write("answer", answer.to_string());
}

fn runs(machine: &Machine) -> usize {
    machine.read("runs").len()
}

#[tokio::test]
async fn a_plugin_is_told_what_kubectl_tells_it() {
    let machine = Machine::new();
    answer_with(&machine, json!({ "token": "t" }));
    let script = r#"echo "[\"$1\", \"$PROFILE\", $KUBERNETES_EXEC_INFO]" >> told; cat - answer"#;
    let fields = "env: [{name: PROFILE, value: gpu}], provideClusterInfo: true";
    let cluster = machine.cluster()
        + ", tls-server-name: cluster.test, \
           extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: [a]}}]";
    machine.configure(&cluster, &plugin(&machine, script, fields));
    assert_eq!(machine.login_like_kubectl().await, "Bearer t");

    let told = machine.read("told");
    let told = Vec::from_iter(serde_json::Deserializer::from_str(&told).into_iter::<Value>());
    let (ours, kubectls) = (
        told[0].as_ref().unwrap(),
        told.last().unwrap().as_ref().unwrap(),
    );
    assert_eq!(ours, kubectls);
    assert_eq!((&ours[0], &ours[1]), (&json!("hunter2"), &json!("gpu")));
    assert_eq!(
        ours[2]["spec"]["cluster"]["config"],
        json!({ "audience": ["a"] })
    );
}

#[tokio::test]
async fn a_relative_command_starts_at_the_kubeconfig_and_may_answer_in_yaml() {
    let machine = Machine::new();
    let answer = machine.write(
        "answer",
        format!("apiVersion: {V1}beta1\nkind: ExecCredential\nstatus:\n  token: t"),
    );
    machine.log_in_with(&format!(
        "exec: {{apiVersion: {V1}beta1, command: ./cat, args: [{answer:?}], env: null}}"
    ));
    std::os::unix::fs::symlink("/bin/cat", machine.path(".kube/cat")).unwrap();
    assert_eq!(machine.login_like_kubectl().await, "Bearer t");
}

#[tokio::test]
async fn a_plugin_may_prompt_only_on_a_terminal() {
    let mut machine = Machine::new();
    answer_with(&machine, json!({ "token": "t" }));
    let user = plugin(
        &machine,
        "echo $KUBERNETES_EXEC_INFO > told; cat answer",
        "",
    );
    machine.log_in_with(&user.replace("IfAvailable", "Always"));
    machine.fails_like_kubectl("input is not a terminal").await;
    machine.environment.terminal = true;
    for (mode, interactive) in [("Always", true), ("IfAvailable", true), ("Never", false)] {
        machine.log_in_with(&user.replace("IfAvailable", mode));
        machine.login().await;
        assert!(
            machine
                .read("told")
                .contains(&format!(r#""interactive":{interactive}"#))
        );
    }
}

#[tokio::test]
async fn stored_credentials_keep_a_plugin_from_running() {
    let machine = Machine::new();
    let certificate = CertSpec::new("ann", &[CLIENT], Some(&CA)).issue().as_user();
    for (stored, login) in [("token: t", "Bearer t"), (&certificate, "CN=ann")] {
        machine.log_in_with(&format!("{stored}, {}", plugin(&machine, "exit 1", "")));
        assert_eq!(machine.login_like_kubectl().await, login);
    }
    assert!(!machine.path("runs").exists());
}

#[tokio::test]
async fn a_plugin_runs_once_until_its_answer_expires() {
    let machine = Machine::new();
    machine.log_in_with(&plugin(&machine, "cat answer", ""));
    answer_with(
        &machine,
        json!({ "token": "old", "expirationTimestamp": "2001-01-01T00:00:00Z" }),
    );
    let connection = machine.connect().await.unwrap();
    assert_eq!(runs(&machine), 1);

    answer_with(
        &machine,
        json!({ "token": "new", "expirationTimestamp": "2999-01-01T02:00:00+02:00" }),
    );
    for _ in 0..2 {
        wait_until_renewal_is_allowed().await;
        machine.server.take();
        try_join_all((0..20).map(|_| get(&connection, "/api")))
            .await
            .unwrap();
        assert!(
            machine
                .server
                .take()
                .iter()
                .all(|request| request.login() == "Bearer new")
        );
        assert_eq!(runs(&machine), 2);
    }
}

#[tokio::test]
async fn a_renewed_certificate_replaces_the_open_connections() {
    let machine = Machine::new();
    machine.log_in_with(&plugin(&machine, "cat answer", ""));
    let issue = |name| {
        let pair = CertSpec::new(name, &[CLIENT], Some(&CA)).issue();
        let status = json!({
            "clientCertificateData": pair.certificate,
            "clientKeyData": pair.key,
            "expirationTimestamp": "2001-01-01T00:00:00Z",
        });
        answer_with(&machine, status);
    };
    issue("old");
    assert_eq!(machine.login_like_kubectl().await, "CN=old");
    let connection = machine.connect().await.unwrap();
    issue("new");
    wait_until_renewal_is_allowed().await;
    get(&connection, "/api").await.unwrap();
    assert_eq!(machine.server.take().pop().unwrap().login(), "CN=new");
}

#[tokio::test]
async fn a_revoked_token_is_replaced_once_even_if_the_first_to_ask_gives_up() {
    let machine = Machine::answering(|request| match (&*request.target, &*request.login()) {
        ("/api", "Bearer old") => reply("401 Unauthorized", ""),
        _ => version(request),
    });
    machine.log_in_with(&plugin(
        &machine,
        "while [ -e hold ]; do sleep 0.1; done; cat answer",
        "",
    ));
    answer_with(&machine, json!({ "token": "old" }));
    let connection = machine.connect().await.unwrap();
    answer_with(&machine, json!({ "token": "new" }));
    let hold = machine.write("hold", "");
    wait_until_renewal_is_allowed().await;

    while runs(&machine) < 2 {
        let impatient = tokio::time::timeout(Duration::from_millis(200), get(&connection, "/api"));
        assert!(impatient.await.is_err());
    }
    std::fs::remove_file(hold).unwrap();
    try_join_all((0..5).map(|_| get(&connection, "/api")))
        .await
        .unwrap();
    assert_eq!(runs(&machine), 2);
}

#[tokio::test]
async fn a_failed_renewal_leaves_an_unexpired_token_in_use() {
    let machine = Machine::answering(|request| match request.target.as_str() {
        "/sick-node" => reply("401 Unauthorized", ""),
        _ => version(request),
    });
    machine.log_in_with(&plugin(&machine, "cat answer", ""));
    answer_with(&machine, json!({ "token": "t" }));
    let connection = machine.connect().await.unwrap();
    machine.write("answer", "");
    wait_until_renewal_is_allowed().await;
    let refusal = get(&connection, "/sick-node").await;
    assert!(matches!(refusal, Err(kube::Error::Api(status)) if status.code == 401));
    assert_eq!(runs(&machine), 2);
    get(&connection, "/api").await.unwrap();
}

#[tokio::test]
async fn a_failing_plugin_is_explained_without_quoting_it() {
    let machine = Machine::new();
    let beta = format!(
        "echo '{{apiVersion: {V1}beta1, kind: ExecCredential, status: {{token: hunter2}}}}'"
    );
    answer_with(&machine, json!({ "clientKeyData": "hunter2" }));
    for (script, words) in [
        (
            "echo hunter2; exit 3",
            "the credential plugin \"sh\" failed (exit status: 3); run it by hand",
        ),
        (
            "echo hunter2",
            "printed something other than an ExecCredential",
        ),
        ("true", "neither a token nor a certificate"),
        ("cat answer", "neither a token nor a certificate"),
        (&beta, "another apiVersion"),
    ] {
        machine.log_in_with(&plugin(&machine, script, ""));
        machine.fails_like_kubectl(words).await;
    }
    for (exec, words) in [
        (
            "command: no-such-plugin",
            "\"no-such-plugin\" was not found; install it",
        ),
        (
            "command: no-such --secret hunter2",
            "\"no-such ...\" was not found",
        ),
        (
            r#"command: no-such, installHint: "Run\n  \ebrew\n""#,
            "advises: Run brew",
        ),
        ("command: ../", "cannot be started (Permission denied)"),
        ("args: [hunter2]", "without a command"),
    ] {
        machine.log_in_with(&format!("exec: {{apiVersion: {V1}beta1, {exec}}}"));
        machine.fails_like_kubectl(words).await;
    }
    machine.log_in_with(&format!("exec: {{apiVersion: {V1}alpha1, command: sh}}"));
    machine
        .fails_like_kubectl("apiVersion is missing or obsolete")
        .await;
}

#[tokio::test]
async fn a_plugin_that_never_ends_is_stopped() {
    let mut machine = Machine::new();
    machine.log_in_with(&plugin(&machine, "exec yes hunter2", ""));
    assert!(machine.message().await.contains("printed more than 1 MiB"));
    machine.options.timeout = Some(Duration::from_millis(50));
    machine.log_in_with(&plugin(&machine, "exec sleep 600", ""));
    assert!(
        machine
            .message()
            .await
            .contains("did not finish within 400ms")
    );
}
