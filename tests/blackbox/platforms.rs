//! Clusters and nodes that are not those of a default GPU Operator.

mod debug_pods;
mod nodes;
mod stack;

use gather_harness::Lab;

use crate::diagnosing::Verdict;
use crate::support::Run;

const BARE_PLUGIN: &str = "nvidia-device-plugin-daemonset-n0000";
const KERNEL_LOG: &str = "nodes/gpu-0000/dmesg.log";

fn verdict(run: &Run) -> Verdict {
    Verdict::parse(&run.text("findings.json"))
}

/// Runs `kubectl` in kube-system. The arguments are split at spaces.
fn in_system(lab: &Lab, arguments: &str) -> String {
    let words = ["-n", "kube-system"]
        .into_iter()
        .chain(arguments.split(' '));
    String::from_utf8(lab.kubectl(&Vec::from_iter(words))).unwrap()
}
