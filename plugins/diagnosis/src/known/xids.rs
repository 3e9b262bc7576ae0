//! The driver's numbered errors: Xids of GPUs and SXids of NVSwitches.

use super::boots;
use crate::catalogue::XIDS;
use crate::fault::{Fault, Role, Severity, Template};
use crate::input::Cluster;
use crate::layer::Layer;
use crate::scan::{Hit, Marker, Scan};

static UNLISTED: Template = Template {
    id: "",
    severity: Severity::Warning,
    title: "an error that is not in gather's catalogue",
    cause: "The driver reported an error with a code that this version of gather does not know.",
    fix: "Look the code up in NVIDIA's Xid catalogue or, for an SXid, in the Fabric Manager's guide.",
    sources: &["https://docs.nvidia.com/deploy/xid-errors/analyzing-xid-catalog.html"],
};

pub(super) fn faults(cluster: &Cluster, scan: &Scan) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (marker, family) in [(Marker::Xid, "Xid"), (Marker::Sxid, "SXid")] {
        let hits = scan.with_marker(marker);
        faults.extend(hits.map(|hit| fault(cluster, scan, family, hit)));
    }
    faults
}

fn fault(cluster: &Cluster, scan: &Scan, family: &str, hit: &Hit) -> Fault {
    let (code, node) = (&hit.capture, &cluster.files.0[hit.file].node);
    let id = format!("{}-{code}", family.to_ascii_lowercase());
    let listed = XIDS.iter().find(|xid| xid.template.id == id);
    let template = listed.map_or(&UNLISTED, |xid| &xid.template);
    let mut fault = Fault::new(template, Layer::Hardware, &hit.last_location()).on(node);
    fault.title = format!("{family} {code}: {}", template.title);
    (fault.id, fault.known) = (id, true);
    match listed {
        Some(xid) if !xid.follows.is_empty() => fault.role = Role::FollowsOnNode(xid.follows),
        None if hit.text.contains(", Fatal") => fault.severity = Severity::Critical,
        None if hit.text.contains(", Non-fatal") => fault.severity = Severity::Info,
        _ => {}
    }

    let ending = format!("): {code},");
    let is_alike = |line: &str| line.contains("Xid (") && line.contains(&ending);
    if !boots::is_of_this_boot(cluster, scan, hit, &is_alike) {
        return fault.into_past();
    }
    if fault.severity < Severity::Critical {
        return fault;
    }
    if boots::module_loaded_after(scan, hit) && cluster.is_healthy(node) == Some(true) {
        let detail = "The driver was loaded again after it, and the node's operands are ready.";
        return fault.severity(Severity::Warning).detail(detail);
    }
    fault.breaking(Layer::Hardware)
}
