//! Plugins that are older or newer than the host, or want what it does not offer.

use std::fs;
use std::path::PathBuf;

use regex::bytes::Regex;

use super::{Desk, checkout, run_approved};
use crate::support::{assert_some_line, lab};

fn frozen() -> PathBuf {
    checkout("tests/fixtures/plugins/v1.0.0/frozen.wasm")
}

#[test]
#[ignore = "needs the lab"]
fn a_plugin_built_for_version_1_0_0_still_runs() {
    let lab = lab!();
    let run = run_approved(&lab, &[frozen()], &["--only", "frozen"]);
    assert_eq!(run.exits(3).problems(), ["frozen - skipped: a problem"]);
    assert_some_line(&run.notes(), &["frozen gpu-0000", "a note"]);
    assert_eq!(
        run.text("frozen/answers"),
        "kept=false\nclock=true\ntarget=gpu-operator\nroutes=8\nnode=gpu-0000\n\
         names=nvidia-driver-daemonset-n0000\ncontainer=nvidia-driver-ctr\nobjects=1\n\
         previous=absent\ntag=42\nexit=7\noutput=hello\ndiagnostics=aside\n"
    );
    let bulk = run.text("frozen/bulk");
    let parts = [
        "filled\n",
        "kind: DaemonSet",
        "READY",
        "[pod/",
        "Linux version",
    ];
    assert!(parts.map(|part| bulk.find(part).expect(part)).is_sorted());
    assert!(!run.has("frozen/draft") && !run.has("frozen/discarded"));
}

#[test]
fn the_fixture_is_small_and_names_no_folder_of_its_builder() {
    let bytes = fs::read(frozen()).unwrap();
    assert!(bytes.len() < 100 << 10);
    let source_file = Regex::new(r"(?-u)/(root|home|Users|tmp|var|work)/").unwrap();
    assert!(!source_file.is_match(&bytes));
}

/// Renaming an import to one of equal length gives the guest that another WIT would have given.
#[test]
#[ignore = "needs the lab"]
fn an_import_that_the_host_lacks_stops_only_that_plugin() {
    let newer = "needs a newer gather";
    let cases = [
        ("major", "report@1.0.0", "report@2.0.0", newer),
        (
            "interface",
            "plugin/report@1.0.0",
            "plugin/metric@1.1.0",
            newer,
        ),
        ("function", "target-namespace", "target-elsewhere", newer),
        (
            "foreign",
            "gather:plugin/report",
            "vendor:secret/reader",
            "gather does not offer",
        ),
        (
            "wasi-3",
            "gather:plugin/report@1.0.0",
            "wasi:clocks/timezone@0.3.0",
            "gather does not offer",
        ),
        (
            "wasi-2",
            "gather:plugin/report@1.0.0",
            "wasi:clocks/timezone@0.2.0",
            "plugins cannot use",
        ),
    ];
    let desk = Desk::new();
    let code = gather_build::without_manifest(&fs::read(frozen()).unwrap()).unwrap();
    let plugins = cases.map(|(name, old, new, _)| {
        let renamed = Regex::new(&regex::escape(old))
            .unwrap()
            .replace_all(&code, new.as_bytes());
        let manifest = format!("name = '{name}'\nversion = '1.0.0'\ndescription = ''");
        let file = format!("{name}.wasm");
        desk.write(&file, gather_build::with_manifest(&renamed, &manifest));
        desk.path(&file)
    });

    let lab = lab!();
    let only = cases.map(|(name, ..)| name).join(",") + ",nvidiadriver";
    let run = run_approved(&lab, &plugins, &["--only", &only]);
    assert!(
        run.exits(3)
            .complete()
            .contains(&"cluster_policy.yaml".into())
    );
    for (name, _, new, words) in cases {
        let import = new.trim_end_matches("@0.2.0");
        run.has_problem(&[&format!("{name} - "), import, words]);
    }
}
