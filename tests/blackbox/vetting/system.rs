//! The policy in `/etc`, which each command here sees in a mount namespace of its own.

use std::process::Command;

use gather_harness::Lab;

use super::{Desk, acme};
use crate::support::{GATHER, Said, lab};

const SYSTEM: &str = "etc/gpu-gather/policy.toml";

/// `gather`, with the desk's folder `etc` as `/etc`.
fn confined(lab: &Lab) -> Command {
    let mut command = lab.command("unshare");
    let script = r#"mount -n --bind etc /etc && exec "$@""#;
    command.args([
        "--mount",
        "--propagation",
        "private",
        "sh",
        "-c",
        script,
        "sh",
        GATHER,
    ]);
    command
}

#[test]
#[ignore = "needs the lab"]
fn nothing_that_a_user_gives_widens_the_system_policy() {
    let lab = lab!();
    let mut desk = Desk::new();
    desk.write(
        SYSTEM,
        "[redaction]\nforce = true\npatterns = ['NVIDIADriver\\b']\n",
    );
    desk.gather(&format!(
        "plugin approve nvidiadriver cluster --policy {SYSTEM}"
    ))
    .exits(0);
    desk.edit(SYSTEM, "\"cluster_policy.yaml\", ", "");
    desk.write("acme.wasm", acme("-r").component());
    desk.write("keep.toml", "keep = ['HF_TOKEN']");
    desk.write(
        "keeping.toml",
        "[redaction]\nforce = false\nkeep = ['HF_TOKEN']",
    );
    desk.write("own.toml", "redaction.force = false\n");
    desk.gather("plugin approve acme.wasm nvidiadriver bug-report --policy own.toml")
        .exits(0);
    desk.write("config/gpu-gather/policy.toml", desk.read("own.toml"));

    let said = |arguments: &str| {
        let mut command = confined(&lab);
        desk.settle(&mut command);
        command.env("XDG_CONFIG_HOME", desk.path("config"));
        Said::from(command.args(arguments.split(' ')).output().unwrap())
    };
    let system = "/etc/gpu-gather/policy.toml";
    said("--plugin acme.wasm").refuses(1, &["may not run", system]);
    said("--plugin acme.wasm --policy own.toml").refuses(1, &["may not run", system]);
    said("--no-redact --policy own.toml").refuses(2, &[system, "forces redaction"]);
    said("--redact-rules keep.toml").refuses(1, &[system, "keep.toml cannot `keep`"]);
    said("export a -o b --policy keeping.toml").refuses(1, &[system, "line 3"]);
    assert!(
        said("plugin approve acme.wasm")
            .exits(0)
            .stdout
            .contains("acme is still refused")
    );

    let run = desk.collect_with(
        confined(&lab),
        "--policy own.toml --only nvidiadriver,bug-report,cluster",
    );
    run.exits(3)
        .has_problem(&["bug-report - denied", system])
        .has_problem(&["cluster - denied", "own.toml"])
        .has_problem(&[
            "nvidiadriver - denied",
            "does not grant writing \"cluster_policy.yaml\"",
        ]);
    assert!(
        !run.text("nvidiadrivers.yaml")
            .contains("kind: NVIDIADriver\n")
    );

    desk.write(SYSTEM, "");
    desk.collect_with(confined(&lab), "--policy own.toml")
        .said
        .refuses(1, &[system, "line 1"]);
}
