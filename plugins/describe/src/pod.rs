//! `kubectl describe pod`.

use gather_kube::time::format_rfc1123;
use gather_kube::{Json, age, object};
use serde_json::Value;

use crate::container::{self, Owner};
use crate::events::{self, Events, Subject};
use crate::page::Page;
use crate::{metadata, scheduling, volume};

/// Describes a pod as of `now`, in Unix seconds. `events` is `None` if they could not be read.
pub fn pod(pod: &Value, events: Option<&Events>, now: i64) -> String {
    let (spec, status) = (&pod["spec"], &pod["status"]);
    let mut page = Page::default();
    write_identity(&mut page, pod);
    metadata::write_labels_and_annotations(&mut page, &pod["metadata"]);
    write_phase(&mut page, pod, now);
    container::write_seccomp(&mut page, (0, 0), spec);
    write_addresses(&mut page, status);
    if let Some(owner) = object::controller(pod) {
        let owner = [owner["kind"].text(), owner["name"].text()].join("/");
        page.field(0, "Controlled By", &owner);
    }
    page.field_unless_empty(0, "NominatedNodeName", status["nominatedNodeName"].text());
    if let Some(resources) = spec["resources"].present() {
        page.line(0, "Resources:");
        container::write_resources(&mut page, 1, resources);
    }
    container::write_all(&mut page, spec, Owner::Pod(pod));
    write_conditions(&mut page, pod);
    volume::write_all(&mut page, spec, Owner::Pod(pod));
    page.field(0, "QoS Class", status["qosClass"].text());
    scheduling::write_placement(&mut page, 0, spec);
    scheduling::write_topology_spread(&mut page, 0, spec);
    events::write(&mut page, events, Subject::Pod(pod), now);
    page.finish()
}

fn write_identity(page: &mut Page, pod: &Value) {
    let (spec, status) = (&pod["spec"], &pod["status"]);
    page.field(0, "Name", object::name(pod));
    page.field(0, "Namespace", object::namespace(pod));
    if let Some(priority) = spec["priority"].as_i64() {
        page.field(0, "Priority", &priority.to_string());
    }
    page.field_unless_empty(0, "Priority Class Name", spec["priorityClassName"].text());
    page.field_unless_empty(0, "Runtime Class Name", spec["runtimeClassName"].text());
    page.field_unless_empty(0, "Service Account", spec["serviceAccountName"].text());
    match spec["nodeName"].text() {
        "" => page.field(0, "Node", "<none>"),
        node => page.field(0, "Node", &[node, status["hostIP"].text()].join("/")),
    }
    if let Some(started) = status["startTime"].present() {
        page.field(0, "Start Time", &format_rfc1123(started.time()));
    }
}

fn write_phase(page: &mut Page, pod: &Value, now: i64) {
    let (metadata, status) = (&pod["metadata"], &pod["status"]);
    let phase = status["phase"].text();
    match metadata["deletionTimestamp"].present() {
        Some(deadline) if !matches!(phase, "Succeeded" | "Failed") => {
            let overdue = age::format(deadline.time(), now);
            let grace = metadata["deletionGracePeriodSeconds"].int();
            page.field(0, "Status", &format!("Terminating (lasts {overdue})"));
            page.field(0, "Termination Grace Period", &format!("{grace}s"));
        }
        _ => page.field(0, "Status", phase),
    }
    page.field_unless_empty(0, "Reason", status["reason"].text());
    page.field_unless_empty(0, "Message", status["message"].text());
}

fn write_addresses(page: &mut Page, status: &Value) {
    page.field(0, "IP", status["podIP"].text());
    let addresses = status["podIPs"].items();
    page.heading(0, "IPs", addresses);
    for address in addresses {
        page.field(1, "IP", address["ip"].text());
    }
}

fn write_conditions(page: &mut Page, pod: &Value) {
    let conditions = pod["status"]["conditions"].items().iter();
    let conditions: Vec<_> = conditions
        .map(|condition| (condition["type"].text(), condition["status"].text()))
        .collect();
    let gate_status = |gate| {
        let reported = conditions.iter().find(|(name, _)| *name == gate);
        reported.copied().unwrap_or((gate, "<none>"))
    };
    let gates = pod["spec"]["readinessGates"].items().iter();
    let gates: Vec<_> = gates
        .map(|gate| gate_status(gate["conditionType"].text()))
        .collect();

    for (heading, rows) in [("Readiness Gates:", &gates), ("Conditions:", &conditions)] {
        if !rows.is_empty() {
            page.line(0, heading);
            page.row(1, &["Type", "Status"]);
        }
        for (name, status) in rows {
            page.line(1, &format!("{name} \t{status} "));
        }
    }
}
