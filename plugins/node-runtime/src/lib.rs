//! Each node's container runtime, toolkit, kernel and hardware.

use std::collections::BTreeSet;

use gather_sdk::exec::{self, NodeFiles, Output};
use gather_sdk::{Result, report};

gather_sdk::collector!(collect);

const ROTATED_LOGS: &str = "rotated-logs.log";

fn collect() -> Result {
    let lines = report::setting("lines");
    let since = report::since().unwrap_or(0).max(1).to_string();
    let namespace = report::target_namespace().unwrap_or_default();
    let bounds = [("lines", lines.as_str()), ("since", &since)];
    let of_operands = [bounds[0], bounds[1], ("namespace", &namespace)];

    let on_every_node = [
        Output::of("dmesg.log", &["kernel-log"]),
        Output::of("modules.txt", &["modules"]),
        Output::of("cmdline.txt", &["kernel-arguments"]),
        Output::of("os-release.txt", &["os-release"]),
        Output::of("secure-boot.txt", &["secure-boot"]),
        Output::of("pci.txt", &["pci"]),
        Output::of("dmi.txt", &["dmi"]),
        Output::of("runtime-config.txt", &["runtime-config"]),
        Output::of("toolkit-config.txt", &["toolkit-config"]),
        Output::of("cdi.txt", &["cdi"]),
        Output::of("validations.txt", &["validations"]),
        Output::of("kubelet.log", &["kubelet-log"]).with(&bounds),
        Output::of("runtime.log", &["runtime-log"]).with(&bounds),
        Output::of(ROTATED_LOGS, &["rotated-logs"]).with(&of_operands),
    ];
    let on_sick_nodes = [Output::of("dmesg.previous.log", &["previous-kernel-log"]).with(&bounds)];

    let mut files = NodeFiles::new();
    for node in exec::reachable_nodes("node")? {
        files.run(&node, &on_every_node);
        if exec::is_sick(&node) {
            files.run(&node, &on_sick_nodes);
        }
    }
    while let Some((ended, diagnostics)) = files.next_with_diagnostics() {
        if ended.file == ROTATED_LOGS {
            note_missing_starts(&ended.node, &diagnostics, &lines);
        }
    }
    Ok(())
}

/// The API serves a rotated log as if it were whole, so only the node can show that it is not.
fn note_missing_starts(node: &str, diagnostics: &str, lines: &str) {
    let said = diagnostics.lines();
    let containers = BTreeSet::from_iter(said.filter_map(|line| line.strip_prefix("rotated ")));
    if !containers.is_empty() {
        let containers = Vec::from_iter(containers).join(", ");
        let message = format!(
            "the start of the log is missing for {containers}, as it was rotated; \
             nodes/{node}/{ROTATED_LOGS} has the last {lines} lines of up to ten older files"
        );
        report::note(Some(node), &message);
    }
}
