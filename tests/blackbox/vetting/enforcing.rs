//! What a run does under a policy, and with none.

use std::io::Write;
use std::process::Stdio;

use super::{Desk, NO_CLUSTER, acme, have};
use crate::puppet::Puppet;
use crate::support::{GATHER, Said, lab, record};

#[test]
#[ignore = "needs the lab"]
fn a_call_that_is_declared_but_not_granted_is_denied() {
    let lab = lab!();
    let mut desk = Desk::new();
    desk.write("acme.wasm", acme("-r").component());
    desk.gather("plugin approve acme.wasm --policy p.toml")
        .exits(0);
    desk.edit("p.toml", r#""uname", "-r""#, r#""uname", "-s""#);
    desk.edit(
        "p.toml",
        r#""nodes", scope = "cluster" }"#,
        r#""nodes", scope = "cluster", verbs = ["get"] }"#,
    );
    let script = serde_json::json!([
        ["run", "acme/kernel", "gpu-0001", "kernel"],
        ["yaml", "acme/all", "nodes"],
        ["yaml", "acme/one", "nodes", "all", "gpu-0001"],
        ["yaml", "acme/pods", "pods"],
    ]);
    let run = desk.collect(
        &lab,
        &format!("--policy p.toml --plugin acme.wasm --only acme --set acme.script={script}"),
    );
    run.exits(3)
        .has_problem(&["denied", "policy does not grant the command \"kernel\""])
        .has_problem(&[
            "denied",
            "policy does not grant reading \"nodes\"",
            "(list)",
        ])
        .has_problem(&["denied", "does not declare reading \"pods\""]);
    assert!(run.text("acme/one").contains("name: gpu-0001"));
    assert!(!run.has("acme/kernel") && !run.has("acme/all"));
}

#[test]
#[ignore = "needs the lab"]
fn a_default_plugin_that_is_not_pinned_is_left_out_and_the_others_run() {
    let lab = lab!();
    let mut desk = Desk::new();
    desk.write("p.toml", "[redaction]\npatterns = ['NVIDIADriver\\b']\n");
    desk.gather("plugin approve nvidiadriver --policy p.toml")
        .exits(0);
    let run = desk.collect(&lab, "--policy p.toml --only nvidiadriver,bug-report");
    run.exits(3).has_problem(&[
        "bug-report - denied",
        "gather plugin approve bug-report --policy p.toml",
    ]);
    assert_eq!(run.problems().len(), 1);
    let drivers = run.text("nvidiadrivers.yaml");
    assert!(
        drivers.contains("kind:") && !drivers.contains("kind: NVIDIADriver\n"),
        "{drivers}"
    );
    assert!(record(&lab, "reports-run").is_empty());
}

#[test]
#[ignore = "needs the lab"]
fn a_plugin_is_read_once_so_what_was_checked_is_what_runs() {
    let lab = lab!();
    let mut desk = Desk::new();
    desk.write("acme.wasm", acme("-r").component());
    desk.gather("plugin approve acme.wasm").exits(0);
    // A pipe has nothing left for a second reader.
    let mut piped = lab.command("sh");
    piped.args(["-c", r#"cat acme.wasm | "$@""#, "sh", GATHER]);
    let flags = r#"--plugin /dev/stdin --only acme --set acme.script=[["write","acme/a","ran"]]"#;
    assert_eq!(
        desk.collect_with(piped, flags).exits(0).text("acme/a"),
        "ran"
    );
}

#[test]
fn a_policy_can_pin_a_plugins_own_target() {
    let desk = Desk::new();
    desk.write(
        "a.wasm",
        Puppet::named("acme", "target.pods = 'app=acme'\nlogs = {}").component(),
    );
    desk.gather("plugin approve a.wasm --policy p.toml")
        .exits(0);
    desk.edit(
        "p.toml",
        "\"app=acme\" }",
        "\"app=acme\" }\nnamespace = 'ours'",
    );
    let flags = "--policy p.toml --plugin a.wasm --only acme";
    assert!(
        desk.gather(&format!("rbac {flags}"))
            .exits(0)
            .stdout
            .contains("namespace: ours")
    );
    for other in ["kube-system", ""] {
        desk.gather(&format!("{flags} --set acme.namespace={other}"))
            .refuses(2, &["pins acme.namespace to ours"]);
    }
}

#[test]
fn with_no_policy_a_terminal_is_asked() {
    if !have("script", "--version") {
        return;
    }
    let desk = Desk::new();
    desk.write("acme.wasm", acme("-r").component());
    let answered = |command: &str, answer: &str| {
        let mut script = desk.command("script");
        script.args(["-qec", command, "/dev/null"]);
        let mut child = script
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut keyboard = child.stdin.take().unwrap();
        keyboard.write_all(answer.as_bytes()).unwrap();
        Said::from(child.wait_with_output().unwrap()).stdout
    };
    for (answer, outcome) in [
        ("y\n", NO_CLUSTER),
        ("n\n", "not confirmed"),
        ("\n", "not confirmed"),
    ] {
        let screen = answered("gather --plugin acme.wasm", answer);
        for words in ["$ uname -r", "ROOT ON THE NODE", "[y/N]", outcome] {
            assert!(screen.contains(words), "{words}:\n{screen}");
        }
    }
    assert!(answered("echo y | gather --plugin acme.wasm", "").contains("no terminal"));
    assert!(!desk.path(".config").exists());

    desk.gather("plugin approve --defaults").exits(0);
    let screen = answered("gather --plugin acme.wasm", "");
    assert!(
        screen.contains("may not run") && !screen.contains("[y/N]"),
        "{screen}"
    );
}

#[test]
#[ignore = "needs the lab"]
fn a_refused_analyzer_that_only_did_not_name_is_a_note() {
    let lab = lab!();
    let mut desk = Desk::new();
    desk.write("p.toml", "[redaction]\n");
    desk.gather("plugin approve nvidiadriver --policy p.toml")
        .exits(0);
    let run = desk.collect(&lab, "--policy p.toml --only nvidiadriver");
    assert!(!run.exits(0).has("findings.json"));
    crate::support::assert_some_line(&run.notes(), &["diagnosis may not run"]);
    desk.collect(&lab, "--resume")
        .said
        .refuses(1, &["--policy"]);
}
