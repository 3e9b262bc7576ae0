//! Real misbehaving guests. Each is refused or stopped, recorded, and harms no other plugin.

use gather_harness::Lab;

use crate::puppet::{DRIVER_ROUTE, Puppet};
use crate::support::{Run, assert_some_line, lab, record};
use crate::world::{driver_pod, make_busy};

/// Runs the puppet beside a default plugin, whose files must come out whole.
fn beside_another(lab: &Lab, puppet: &Puppet, script: &[&[&str]], more: &[&str]) -> Run {
    let run = puppet.run_with(
        lab,
        script,
        &[&["--only", "puppet,nvidiadriver"], more].concat(),
    );
    assert!(
        run.exits(3)
            .problems()
            .iter()
            .all(|problem| problem.starts_with("puppet "))
    );
    assert!(run.complete().contains(&"nvidiadrivers.yaml".to_owned()));
    assert!(
        run.text("nvidiadrivers.yaml")
            .contains("kind: NVIDIADriver")
    );
    run
}

/// Asserts that each action was denied, and that none left a file.
fn all_denied(lab: &Lab, permissions: &str, script: &[&[&str]]) {
    let run = beside_another(lab, &Puppet::new(permissions), script, &[]);
    let problems = run.problems();
    assert!(
        problems.iter().all(|problem| problem.contains(" denied: ")),
        "{problems:#?}"
    );
    assert_eq!(problems.len(), script.len(), "{problems:#?}");
    let journal = run.journal();
    assert_eq!(
        journal
            .iter()
            .filter(|job| job["outcome"] == "denied")
            .count(),
        script.len()
    );
    assert!(!run.has("out"));
}

#[test]
#[ignore = "needs the lab"]
fn a_plugin_that_crashes_or_runs_wild_costs_only_its_own_files() {
    let lab = lab!();
    for (action, words) in [
        ("fail", "failed: told to fail"),
        ("panic", "told to panic"),
        ("recurse", "crashed"),
        ("hog", "256 MiB of memory"),
        ("loop", "--plugin-timeout"),
        ("many-files", "300000 files"),
        ("many-jobs", "300000 jobs"),
        ("many-notes", "20000 notes"),
        ("many-handles", "handles"),
    ] {
        let script: &[&[&str]] = &[
            &["write", "out/a", "a"],
            &["leave-open", "out/b"],
            &[action],
        ];
        let limit = if action == "loop" { "1s" } else { "5m" };
        let run = beside_another(&lab, &Puppet::new(""), script, &["--plugin-timeout", limit]);
        assert_eq!(
            run.has_problem(&[words]).incomplete(),
            ["out/b"],
            "{action}"
        );
        assert_eq!(run.text("out/a"), "a");
    }
}

#[test]
#[ignore = "needs the lab"]
fn undeclared_reads_are_denied() {
    let lab = lab!();
    let permissions = "read = [{ resource = 'pods', scope = 'target' }, \
                       { resource = 'nodes', scope = 'target' }, \
                       { resource = 'configmaps', namespace = 'default' }]";
    let log = format!("{}/log", driver_pod(1));
    all_denied(
        &lab,
        permissions,
        &[
            &["yaml", "out/1", "daemonsets.apps", "target"],
            &["yaml", "out/2", "pods", "all"],
            &["yaml", "out/3", "pods", "kube-system"],
            &["yaml", "out/4", "configmaps", "target"],
            &["yaml", "out/5", "nodes", "target"],
            &["yaml", "out/6", "secrets", "target"],
            &["yaml", "out/7", "Secrets", "target"],
            &["yaml", "out/8", "pods/../secrets", "target"],
            &["yaml", "out/9", "pods", "target", "../secrets/ngc-secret"],
            &["yaml", "out/10", "pods", "target", "..%2Fsecrets"],
            &["yaml", "out/11", "pods", "target", &log],
            &["yaml", "out/12", "pods", "target", ".."],
            &["yaml", "out/13", "configmaps", "default/secrets/x?"],
        ],
    );
}

#[test]
#[ignore = "needs the lab"]
fn pods_outside_the_target_are_only_summaries() {
    let lab = lab!();
    make_busy(&lab, 1..2);
    let permissions = "read = [{ resource = 'pods', scope = 'cluster' }]";
    all_denied(
        &lab,
        permissions,
        &[
            &["yaml", "out/1", "pods"],
            &["seen", "out/2", "pods", "default"],
        ],
    );
    let run = Puppet::new(permissions).run(&lab, &[&["summaries", "out/a", "pods"]]);
    let summaries = run.exits(0).text("out/a");
    assert!(summaries.contains("training-1") && !summaries.contains("of-a-tenant"));
}

#[test]
#[ignore = "needs the lab"]
fn undeclared_ports_pages_and_companions_are_denied() {
    let lab = lab!();
    let permissions = "companion.gfd.pods = ['app=gpu-feature-discovery']\n\
        [[port]]\npods = ['app=gpu-operator']\nports = [6060]\npaths = ['(?s)/debug/.*']";
    let (operator, driver) = ("gpu-operator-7d9c6b5f4-x2k8q", &driver_pod(1));
    all_denied(
        &lab,
        permissions,
        &[
            &["http", "out/1", operator, "8080", "/debug/vars"],
            &["http", "out/2", operator, "6060", "/metrics"],
            &["http", "out/3", operator, "6060", "/debug/../metrics"],
            &["http", "out/4", operator, "6060", "/debug/%2e%2e/metrics"],
            &[
                "http",
                "out/5",
                operator,
                "6060",
                "/debug/ HTTP/1.1\r\n\r\nPUT /",
            ],
            &["http", "out/6", driver, "6060", "/debug/vars"],
            &["companion-log", "out/7", "gfd", driver, "nvidia-driver-ctr"],
            &["companion-log", "out/8", "other", operator, "gpu-operator"],
        ],
    );
    let script: &[&[&str]] = &[
        &["http", "out/vars", operator, "6060", "/debug/vars"],
        &["http", "out/none", operator, "6060", "/debug/none"],
    ];
    let run = Puppet::new(permissions).run(&lab, script);
    assert!(run.exits(0).text("out/vars").contains("memstats"));
    assert_some_line(&run.notes(), &["/debug/none", "no such page"]);
}

#[test]
#[ignore = "needs the lab"]
fn undeclared_logs_commands_and_copies_are_denied() {
    let lab = lab!();
    let permissions = format!(
        "logs.pods = ['app=gpu-feature-discovery']\n{DRIVER_ROUTE}\
         [[command]]\nname = 'ls'\nroute = 'driver'\nargv = ['ls', '{{what}}']\n\
         parameters = {{ what = '[-a-z]+' }}\n\
         [[command]]\nname = 'true'\nroute = 'driver'\nargv = ['true']\n\
         [[copy]]\nroute = 'driver'\npaths = ['/etc/nvidia/**']"
    );
    all_denied(
        &lab,
        &permissions,
        &[
            &["log", "out/1", &driver_pod(1), "nvidia-driver-ctr"],
            &["log", "out/2", "../../kube-system/pods/etcd", "etcd"],
            &["find-route", "undeclared", "gpu-0001"],
            &["run", "out/3", "gpu-0001", "rm"],
            &["run", "out/4", "gpu-0001", "ls", "what", "a b"],
            &["run", "out/5", "gpu-0001", "ls", "what", "-la"],
            &["run", "out/6", "gpu-0001", "ls", "what", "a", "more", "b"],
            &["run", "out/7", "gpu-0001", "ls", "what", "a", "what", "b"],
            &["run", "out/8", "gpu-0001", "ls"],
            &[
                "run-in",
                "out/9",
                "gpu-0001",
                "nvidia-dcgm-exporter-n0001",
                "true",
            ],
            &["copy", "out/10", "gpu-0001", "driver", "/etc/shadow"],
            &[
                "copy",
                "out/11",
                "gpu-0001",
                "driver",
                "/etc/nvidia/../shadow",
            ],
        ],
    );
    assert_eq!(record(&lab, "kubelet-requests"), [""; 0]);
}

#[test]
#[ignore = "needs the lab"]
fn writes_stay_inside_the_plugins_own_patterns() {
    let lab = lab!();
    all_denied(
        &lab,
        "",
        &[
            &["write", "elsewhere", "x"],
            &["write", "out/../escaped", "x"],
            &["write", "/tmp/out/escaped", "x"],
            &["write", "out/\u{1b}[2J", "x"],
        ],
    );

    let greedy = Puppet::named("puppet", "files.write = ['**']");
    let taken = [
        "nvidiadrivers.yaml",
        "NVIDIAdrivers.yaml",
        "cluster_policy.missing",
        "manifest.json",
        "gather/journal.jsonl",
        "must-gather.log",
    ];
    let script = taken.map(|path| ["write", path, "forged"]);
    let mut script = Vec::from_iter(script.iter().map(|action| &action[..]));
    script.push(&["move", "mine", "cluster_policy.yaml"]);
    script.push(&["write", "nvidiadrivers.yaml/below", "forged"]);
    let run = beside_another(&lab, &greedy, &script, &[]);
    assert_eq!(run.problems().len(), script.len(), "{:#?}", run.problems());
    assert!(
        run.text("cluster_policy.yaml")
            .contains("kind: ClusterPolicy")
    );
}

#[test]
#[ignore = "needs the lab"]
fn the_limits_on_bytes_hold() {
    let lab = lab!();
    let script: &[&[&str]] = &[&["endless-file", "out/big"]];
    let run = beside_another(&lab, &Puppet::new(""), script, &["--file-limit", "1MiB"]);
    assert_eq!(
        run.has_problem(&["limit", "--file-limit"]).incomplete(),
        ["out/big"]
    );
    assert!((1 << 19..=1 << 20).contains(&run.bytes("out/big").len()));

    let run = Puppet::new("").run_with(
        &lab,
        script,
        &["--only", "puppet", "--bundle-limit", "1MiB"],
    );
    run.exits(3).has_problem(&["limit", "--bundle-limit"]);
}

#[test]
#[ignore = "needs the lab"]
fn waiting_for_a_batch_that_was_not_started_ends_the_plugin_not_the_run() {
    let lab = lab!();
    let command = "[[command]]\nname = 'true'\nroute = 'driver'\nargv = ['true']";
    let puppet = Puppet::new(&format!("{DRIVER_ROUTE}{command}"));
    let run = beside_another(
        &lab,
        &puppet,
        &[&["wait-unstarted", "gpu-0001", "true"]],
        &[],
    );
    run.has_problem(&["had not started"]);
}
