//! The columns of nodes, events, configuration and the GPU Operator's own kinds.

use gather_kube::{Json, object};
use serde_json::Value;

use super::column::{AGE, Column, NAME, Row, UNKNOWN, column, joined, or, or_none, wide};
use crate::store::is_outline;

const STATE: Column = column("Status", |row| row.at("status.state").clone());
/// Two of the operator's definitions declare their age as a string, so it prints as a date.
const CREATED: Column = column("Age", |row| row.text("metadata.creationTimestamp"));

pub(super) fn columns(resource: &str) -> Option<Vec<Column>> {
    Some(match resource {
        "nodes" => vec![
            NAME,
            column("Status", node_status),
            column("Roles", |row| or_none(&object::node_roles(row.object))),
            AGE,
            column("Version", |row| row.text("status.nodeInfo.kubeletVersion")),
            wide("Internal-IP", |row| node_address(row, "InternalIP")),
            wide("External-IP", |row| node_address(row, "ExternalIP")),
            wide("OS-Image", |row| node_info(row, "osImage")),
            wide("Kernel-Version", |row| node_info(row, "kernelVersion")),
            wide("Container-Runtime", |row| {
                node_info(row, "containerRuntimeVersion")
            }),
        ],
        "events" => vec![
            column("Last Seen", |row| {
                seen(
                    row,
                    &["series.lastObservedTime", "lastTimestamp", "firstTimestamp"],
                )
            }),
            column("Type", |row| row.text("type")),
            column("Reason", |row| row.text("reason")),
            column("Object", event_subject),
            wide("Subobject", |row| row.text("involvedObject.fieldPath")),
            wide("Source", event_source),
            column("Message", |row| row.at("message").text().trim().into()),
            wide("First Seen", |row| seen(row, &["firstTimestamp"])),
            wide("Count", |row| match row.at("series.count").as_i64() {
                Some(count) => count.into(),
                None => row.at("count").int().max(1).into(),
            }),
            wide(NAME.name, NAME.cell),
        ],
        "namespaces" => vec![
            NAME,
            column("Status", |row| or(row.at("status.phase").text(), UNKNOWN)),
            AGE,
        ],
        "configmaps" => vec![
            NAME,
            column("Data", |row| {
                (row.at("data").pairs().len() + row.at("binaryData").pairs().len()).into()
            }),
            AGE,
        ],
        "leases.coordination.k8s.io" => {
            vec![
                NAME,
                column("Holder", |row| row.text("spec.holderIdentity")),
                AGE,
            ]
        }
        "runtimeclasses.node.k8s.io" => {
            vec![NAME, column("Handler", |row| row.text("handler")), AGE]
        }
        "resourceclaims.resource.k8s.io" => vec![NAME, column("State", claim_state), AGE],
        "resourceslices.resource.k8s.io" => vec![
            NAME,
            column("Node", |row| row.text("spec.nodeName")),
            column("Driver", |row| row.text("spec.driver")),
            column("Pool", |row| row.text("spec.pool.name")),
            AGE,
        ],
        "clusterpolicies.nvidia.com" => vec![NAME, STATE, CREATED],
        "nvidiadrivers.nvidia.com" => vec![
            NAME,
            STATE,
            column("Default", |row| row.at("spec.default").clone()),
            CREATED,
        ],
        "gpuclusters.nvidia.com" => vec![NAME, STATE, AGE],
        _ => return None,
    })
}

fn node_status(row: &Row<'_>) -> Value {
    let readiness = match object::condition(row.object, "Ready") {
        Some(ready) if ready["status"] == "True" => "Ready",
        Some(_) => "NotReady",
        None if is_outline(row.object) => UNKNOWN,
        None => "Unknown",
    };
    let cordon = row
        .at("spec.unschedulable")
        .flag()
        .then_some("SchedulingDisabled");
    joined([readiness].into_iter().chain(cordon)).into()
}

fn node_address(row: &Row<'_>, kind: &str) -> Value {
    let mut addresses = row.at("status.addresses").items().iter();
    let address = addresses.find(|address| address["type"] == kind);
    or_none(address.map_or("", |address| address["address"].text()))
}

fn node_info(row: &Row<'_>, key: &str) -> Value {
    or(row.at("status.nodeInfo")[key].text(), UNKNOWN)
}

/// Returns the age of the first of `times` that is set. Events of the newer API have only `eventTime`.
fn seen(row: &Row<'_>, times: &[&str]) -> Value {
    let time = times
        .iter()
        .map(|path| row.at(path))
        .find(|t| t.is_string());
    row.age(time.unwrap_or(row.at("eventTime"))).into()
}

fn event_subject(row: &Row<'_>) -> Value {
    let kind = row.at("involvedObject.kind").text().to_lowercase();
    match row.at("involvedObject.name").text() {
        "" => kind.into(),
        name => format!("{kind}/{name}").into(),
    }
}

fn event_source(row: &Row<'_>) -> Value {
    let either = |old: &str, new: &str| match row.at(old).text() {
        "" => row.at(new).text(),
        text => text,
    };
    let component = either("source.component", "reportingComponent");
    match either("source.host", "reportingInstance") {
        "" => component.into(),
        instance => format!("{component}, {instance}").into(),
    }
}

fn claim_state(row: &Row<'_>) -> Value {
    let deleted = row.at("metadata.deletionTimestamp").is_string();
    let allocated = row.at("status.allocation").is_object();
    let reserved = allocated && !row.at("status.reservedFor").items().is_empty();
    let states = [
        (deleted, "deleted"),
        (allocated, "allocated"),
        (reserved, "reserved"),
    ];
    let states = states
        .into_iter()
        .filter_map(|(holds, state)| holds.then_some(state));
    or(&joined(states), "pending")
}
