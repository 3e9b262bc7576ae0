//! The runner and what a plugin can do with it, in real containers with dash and with busybox.

use serde_json::json;

use crate::puppet::{DRIVER_ROUTE, Puppet, seen};
use crate::support::{assert_some_line, lab, record};
use crate::world::{real_pod, start};

fn command(name: &str, script: &str, more: &str) -> String {
    let argv = json!(["sh", "-c", script, "sh", "{tmp}"]);
    format!("[[command]]\nname = '{name}'\nroute = 'driver'\nargv = {argv}\n{more}\n")
}

#[test]
#[ignore = "needs the lab"]
fn a_batch_is_one_exec_with_each_result_apart() {
    let lab = lab!();
    let commands = [
        command(
            "binary",
            r"printf '\036\377\000 no newline'; echo aside >&2",
            "",
        ),
        command(
            "status",
            "echo out; echo err >&2; exit 7",
            "merge-stderr = true",
        ),
        command(
            "hangs",
            "echo before; trap '' TERM; (sleep 901 &); sleep 902",
            "timeout = '1s'",
        ),
        command("missing", "no-such-program", ""),
        command("guarded", "echo ran", "requires = '/no/such/path'"),
        command(
            "file",
            r#"echo noise; stat -c %a "$1" > "$1/f"; sleep 903 &"#,
            "output = 'f'",
        ),
        command("killed", "echo half; kill -9 $$", ""),
    ];
    let names = [
        "binary", "status", "hangs", "missing", "guarded", "file", "killed",
    ];
    for app in ["nvidia-driver-daemonset", "gpu-feature-discovery"] {
        let route = DRIVER_ROUTE.replace("nvidia-driver-daemonset", app);
        let puppet = Puppet::new(&(route + &commands.concat()));
        let run = puppet.run(&lab, &[&[&["batch", "gpu-0001"], &names[..]].concat()]);

        assert_eq!(run.exits(3).bytes("out/binary"), b"\x1e\xff\0 no newline");
        let texts =
            ["status", "hangs", "guarded", "file"].map(|name| run.text(&format!("out/{name}")));
        assert_eq!(texts, ["out\nerr\n", "before\n", "", "700\n"]);
        assert_eq!(run.incomplete(), ["out/hangs", "out/killed"]);
        run.has_problem(&["timed-out: run hangs: killed after 1s"])
            .has_problem(&["signal 9"]);
        assert_some_line(&run.notes(), &["run missing", "not installed"]);
        assert!(
            run.journal()
                .iter()
                .any(|job| job["file"] == "out/status" && job["exit_code"] == 7)
        );
        assert_eq!(lab.leftovers(), [""; 0], "{app}");
    }
    assert_eq!(record(&lab, "kubelet-requests").len(), 2);
}

#[test]
#[ignore = "needs the lab"]
fn no_zombie_stays_in_a_container_whose_first_process_reaps_none() {
    let lab = lab!();
    let route = DRIVER_ROUTE.replace("nvidia-driver-daemonset", "gpu-feature-discovery");
    let count = command("zombies", "cat /proc/[0-9]*/status | grep -c zombie; :", "");
    let puppet = Puppet::new(&(route + &count));
    let counts = [(); 4].map(|()| {
        let run = puppet.run(&lab, &[&["run", "out/count", "gpu-0001", "zombies"]]);
        run.exits(0)
            .text("out/count")
            .trim()
            .parse::<u32>()
            .unwrap()
    });
    assert_eq!(counts, [counts[0]; 4]);
}

#[test]
#[ignore = "needs the lab"]
fn a_parameter_is_one_argument_and_stays_text() {
    let lab = lab!();
    let command = "[[command]]\nname = 'echo'\nroute = 'driver'\n\
                   argv = ['printf', '<%s>', '{text}', '']\nparameters = { text = '(?s).*' }";
    let text = "a  b; $(id) `id` * \"'\\ {tmp}\n&c=é";
    let puppet = Puppet::new(&format!("{DRIVER_ROUTE}{command}"));
    let run = puppet.run(&lab, &[&["run", "out/a", "gpu-0002", "echo", "text", text]]);
    assert_eq!(run.exits(0).text("out/a"), format!("<{text}><>"));
}

#[test]
#[ignore = "needs the lab"]
fn a_prefix_leads_onto_the_node_with_the_folder_in_reach_and_files_can_be_copied() {
    let lab = lab!();
    let manifest = [
        DRIVER_ROUTE,
        "prefix = ['nsenter', '--target', '1', '--mount', '--pid', '--']\n",
        &command("where", r#"ls /etc/containerd > "$1/f""#, "output = 'f'"),
        "[[copy]]\nroute = 'driver'\npaths = ['/etc/containerd/*']",
    ];
    let run = Puppet::new(&manifest.concat()).run(
        &lab,
        &[
            &["run", "out/where", "gpu-0003", "where"],
            &[
                "copy",
                "out/config",
                "gpu-0003",
                "driver",
                "/etc/containerd/config.toml",
            ],
            &[
                "copy",
                "out/none",
                "gpu-0003",
                "driver",
                "/etc/containerd/none",
            ],
        ],
    );
    assert!(run.exits(0).text("out/where").contains("config.toml"));
    let config = run.text("out/config");
    assert!(
        config.contains("puller") && !config.contains("CANARY"),
        "{config}"
    );
    assert_some_line(&run.notes(), &["/etc/containerd/none", "no such file"]);
}

#[test]
#[ignore = "needs the lab"]
fn a_container_without_a_shell_gets_plain_exec_marked_unproven() {
    let lab = lab!();
    let bare = [("main", "rm /usr/bin/sh; exec sleep 999")];
    start(&lab, &real_pod("bare", json!({"app": "bare"}), &bare));
    let route = DRIVER_ROUTE.replace("nvidia-driver-daemonset", "bare");
    let command = "[[command]]\nname = 'uname'\nroute = 'driver'\nargv = ['uname']";
    let run = Puppet::new(&(route + command)).run(&lab, &[&["run", "out/a", "gpu-0000", "uname"]]);
    assert_eq!(run.exits(3).text("out/a"), "Linux\n");
    assert_eq!(
        run.has_problem(&["unproven", "no shell"]).incomplete(),
        ["out/a"]
    );
}

#[test]
#[ignore = "needs the lab"]
fn a_capture_is_redacted_and_capped() {
    let lab = lab!();
    let manifest = [
        DRIVER_ROUTE,
        &command("env", "env; env >&2", ""),
        &command("flood", "cat /dev/zero", ""),
    ];
    let run = Puppet::new(&manifest.concat()).run(
        &lab,
        &[
            &["capture", "out/env", "gpu-0001", "env"],
            &["capture", "out/flood", "gpu-0001", "flood"],
        ],
    );
    let environment = seen(run.exits(3), "out/env");
    assert_eq!(
        environment.matches("NGC_API_KEY=REDACTED").count(),
        2,
        "{environment}"
    );
    assert!(!environment.contains("CANARY"), "{environment}");
    assert_eq!(
        run.has_problem(&["limit", "1 MiB"]).incomplete(),
        ["out/flood"]
    );
    assert_eq!(lab.leftovers(), [""; 0]);
}
