//! Ten runs on 100 nodes with seeded random faults. `make soak` runs it; it takes some minutes.

use std::collections::BTreeMap;

use crate::never_leak::files_with;
use crate::support::{Run, eventually, gather, gather_as};

const NODE_FAULTS: [&str; 13] = [
    "hang",
    "refuse",
    "cut",
    "cut:1",
    "cut:3",
    "refuse:2",
    "hang:1",
    "cut-line:1",
    "cut-line report-hang",
    "smi-hang",
    "report-fail",
    "no-module",
    "no-lsof",
];
const API_FAULTS: [&str; 7] = [
    "none",
    "429:40@/log",
    "503:7",
    "503:8@/exec",
    "drop:4",
    "expire",
    "broken-aggregation",
];

/// The files whose content is the same in every run.
fn steady_files(run: &Run) -> BTreeMap<String, Vec<u8>> {
    let is_steady = |path: &String| {
        path.starts_with("gpu_oper") && !path.ends_with(".descr") && !path.ends_with(".status")
            || path.ends_with(".log.gz")
    };
    let paths = run.complete().into_iter().filter(is_steady);
    paths.map(|path| (path.clone(), run.bytes(&path))).collect()
}

#[test]
#[ignore = "takes minutes; `make soak` runs it"]
fn random_faults_bring_no_hang_no_leak_and_no_file_wrongly_called_complete() {
    let Some(lab) = gather_harness::lab_with(&["--nodes", "100"]) else {
        return;
    };
    let truth = steady_files(gather(&lab, &["--no-archive"]).exits(0));
    let first = std::env::var("FIRST_SEED").map_or(1, |seed| seed.parse().unwrap());
    for seed in first..=10 {
        lab.control(&["reset"]);
        let mut random = fastrand::Rng::with_seed(seed);
        let sick = Vec::from_iter((0..12).map(|_| format!("{:04}", random.u32(1..100))));
        for node in &sick {
            lab.fault(&format!("gpu-{node}"), random.choice(NODE_FAULTS).unwrap());
        }
        lab.control(&["set", "cut-bytes", &random.u32(2_000..60_000).to_string()]);
        let api_fault = random.choice(API_FAULTS).unwrap();
        lab.api_fault(api_fault);

        let run = gather_as(
            &lab,
            "flaky",
            &["--command-timeout", "15s", "--timeout", "5m"],
        );
        let problems = run.exits(3).problems();
        println!(
            "seed {seed}, API fault {api_fault}: {} problems",
            problems.len()
        );
        let on_sick_node = |text: &String| sick.iter().any(|node| text.contains(node));
        let unexpected = Vec::from_iter(problems.iter().filter(|problem| !on_sick_node(problem)));
        assert!(unexpected.is_empty(), "seed {seed}: {unexpected:#?}");
        assert_eq!(files_with(&run, "CANARY"), [""; 0], "seed {seed}");

        let found = steady_files(&run);
        for (path, bytes) in &truth {
            let is_true = found
                .get(path)
                .map_or(on_sick_node(path), |found| found == bytes);
            assert!(is_true, "seed {seed}: {path}");
        }
        for path in run
            .complete()
            .iter()
            .filter(|path| path.starts_with("gpu_device_usage"))
        {
            assert!(
                run.text(path).ends_with(" research/llm-training-0\n"),
                "seed {seed}: {path}"
            );
        }
        assert_eq!(crate::support::record(&lab, "harmed"), [""; 0]);
        eventually("nothing is left", || lab.leftovers().is_empty());
    }
}
