//! Nodes that are down, unlabelled, or offer fewer GPUs than they have.

use super::sources::operator_source;
use crate::fault::{Fault, Role, Severity, Template};
use crate::input::{Cluster, Node};
use crate::layer::Layer;

const LABELLING: &[&str] = &[operator_source!("controllers/state_manager.go")];

static NOT_READY: Template = Template {
    id: "node-not-ready",
    severity: Severity::Critical,
    title: "The node is not ready",
    cause: "Its kubelet has stopped reporting, or reports that it cannot run pods.",
    fix: "Check that the machine is up, then read `journalctl -u kubelet -u containerd` on it.",
    sources: &[],
};

static PRESSURE: Template = Template {
    id: "node-under-pressure",
    severity: Severity::Warning,
    title: "The node reports {}",
    cause: "While this lasts, the kubelet evicts pods or refuses new ones.",
    fix: "Free that resource on the node. The driver's image and build need several GB of disk.",
    sources: &[],
};

static UNLABELLED: Template = Template {
    id: "node-not-labelled",
    severity: Severity::Warning,
    title: "The node has an NVIDIA card and is not marked as a GPU node",
    cause: "NFD found the card, but the operator has not set `nvidia.com/gpu.present=true`, so no \
            operand goes there.",
    fix: "Check that the operator runs and that a ClusterPolicy exists, then read its log.",
    sources: LABELLING,
};

static OPTED_OUT: Template = Template {
    id: "node-operands-disabled",
    severity: Severity::Info,
    title: "Operands are switched off on the node",
    cause: "The node has the label `nvidia.com/gpu.deploy.operands=false`.",
    fix: "If that is not intended: `kubectl label node NODE nvidia.com/gpu.deploy.operands-`.",
    sources: LABELLING,
};

static UNHEALTHY: Template = Template {
    id: "gpus-not-allocatable",
    severity: Severity::Warning,
    title: "Fewer {} are allocatable than the node has",
    cause: "The device plugin has marked devices as unhealthy, or has stopped.",
    fix: "Look for Xids in the kernel's log and the device plugin's. Once the GPU is sound, restart \
          the plugin's pod, which does not take a device back by itself.",
    sources: &[],
};

static NO_GPUS: Template = Template {
    id: "no-gpus-offered",
    severity: Severity::Critical,
    title: "The node offers no GPU to pods",
    cause: "The device plugin should run there, but the node's capacity has no NVIDIA resource.",
    fix: "Read the device plugin's log on that node. It must find the GPUs and register with the \
          kubelet, whose folder some distributions move.",
    sources: &[],
};

static MIG_FAILED: Template = Template {
    id: "mig-state-failed",
    severity: Severity::Critical,
    title: "The MIG configuration could not be applied",
    cause: "The MIG manager gave up. The profile may not exist or not fit the GPU, or a process \
            held the GPU.",
    fix: "Read the MIG manager's log, stop what uses the GPUs, and set `nvidia.com/mig.config` again.",
    sources: &[],
};

static MIG_CHANGING: Template = Template {
    id: "mig-state-pending",
    severity: Severity::Info,
    title: "A MIG change is under way",
    cause: "The node's GPUs are out of service until the MIG manager has applied it.",
    fix: "If it takes more than some minutes, read the MIG manager's log.",
    sources: &[],
};

pub(super) fn add_faults(cluster: &Cluster, faults: &mut Vec<Fault>) {
    for (name, node) in &cluster.nodes {
        let mut found = conditions(node);
        found.extend(labelling(node).filter(|_| !cluster.lacks_operator));
        found.extend(mig(node));
        found.extend(resources(cluster, node));
        faults.extend(found.into_iter().map(|fault| fault.on(name)));
    }
}

fn conditions(node: &Node) -> Vec<Fault> {
    let mut faults = Vec::new();
    if let Some(message) = &node.not_ready {
        let fault = Fault::new(&NOT_READY, Layer::Node, &message.at).detail(&*message.text);
        faults.push(fault.role(Role::OwnFailure).breaking(Layer::Node));
    }
    for condition in &node.conditions {
        if condition.kind.ends_with("Pressure") {
            let fault = Fault::new(&PRESSURE, Layer::Node, &condition.message.at);
            faults.push(fault.fill_title(&condition.kind).role(Role::OwnFailure));
        }
    }
    faults
}

fn labelling(node: &Node) -> Option<Fault> {
    let operands = node.label("nvidia.com/gpu.deploy.operands");
    if let Some(label) = operands.filter(|label| label.text == "false") {
        return Some(Fault::new(&OPTED_OUT, Layer::Operator, &label.at));
    }
    let card = node.pci_label()?;
    let fault = Fault::new(&UNLABELLED, Layer::Operator, &card.at);
    let unlabelled = node.label("nvidia.com/gpu.present").is_none();
    unlabelled.then(|| fault.role(Role::Summary(Some(Layer::Operator))))
}

fn mig(node: &Node) -> Option<Fault> {
    let state = node.label("nvidia.com/mig.config.state")?;
    let template = match state.text.as_str() {
        "failed" => &MIG_FAILED,
        "pending" | "rebooting" => &MIG_CHANGING,
        _ => return None,
    };
    let mut fault = Fault::new(template, Layer::Mig, &state.at);
    let wanted = node.label("nvidia.com/mig.config");
    fault.evidence.extend(wanted.map(|label| label.at.clone()));
    fault.show_holders = state.text == "failed";
    Some(fault.role(Role::Wait).breaking(Layer::Mig))
}

fn resources(cluster: &Cluster, node: &Node) -> Vec<Fault> {
    let missing_gpus = |template, at| {
        let fault = Fault::new(template, Layer::Workload, at);
        fault.role(Role::Wait).breaking(Layer::Plugin)
    };
    let mut faults = Vec::new();
    for resource in &node.resources {
        let (usable, capacity) = (resource.usable(), resource.capacity);
        if let Some(allocatable) = resource.allocatable.as_ref().filter(|_| usable < capacity) {
            let mut fault = missing_gpus(&UNHEALTHY, &allocatable.at).fill_title(&resource.name);
            if node.resources.iter().all(|it| it.usable() == 0) {
                fault.severity = Severity::Critical;
            }
            faults.push(fault.detail(format!("{usable} of {capacity} are allocatable.")));
        }
    }
    let mut layers = node.pods.iter().map(|&pod| cluster.pods[pod].operand.layer);
    let has_plugin = layers.any(|layer| layer == Layer::Plugin);
    if let Some(capacity) = &node.capacity
        && has_plugin
        && node.resources.iter().all(|it| it.capacity == 0)
    {
        faults.push(missing_gpus(&NO_GPUS, &capacity.at));
    }
    faults
}
