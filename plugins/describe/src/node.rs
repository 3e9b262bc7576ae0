//! `kubectl describe node`.

use gather_kube::time::format_rfc1123;
use gather_kube::{Json, object};
use serde_json::Value;

use crate::allocation::{self, NodePod};
use crate::container::write_amounts;
use crate::events::{self, Events, Subject};
use crate::page::{Page, or_none};
use crate::{metadata, scheduling};

const SYSTEM_INFO: [(&str, &str); 10] = [
    ("Machine ID", "machineID"),
    ("System UUID", "systemUUID"),
    ("Boot ID", "bootID"),
    ("Kernel Version", "kernelVersion"),
    ("OS Image", "osImage"),
    ("Operating System", "operatingSystem"),
    ("Architecture", "architecture"),
    ("Container Runtime Version", "containerRuntimeVersion"),
    ("Kubelet Version", "kubeletVersion"),
    ("Kube-Proxy Version", "kubeProxyVersion"),
];

/// What a node's description needs beyond the node itself.
#[derive(Clone, Copy, Debug)]
pub struct NodeContext<'a> {
    /// The node's Lease, or the API server's message, such as
    /// `leases.coordination.k8s.io "gpu-1" not found`.
    pub lease: Result<&'a Value, &'a str>,
    /// The node's pods that have not terminated, in the order that the API server lists them.
    /// `None` if listing them is forbidden.
    pub pods: Option<&'a [NodePod]>,
    /// `None` if events could not be read.
    pub events: Option<&'a Events>,
}

/// Describes a node as of `now`, in Unix seconds. kubectl puts two empty lines between nodes.
pub fn node(node: &Value, context: &NodeContext<'_>, now: i64) -> String {
    let (metadata, spec, status) = (&node["metadata"], &node["spec"], &node["status"]);
    let name = metadata["name"].text();
    let mut page = Page::default();
    page.field(0, "Name", name);
    page.field(0, "Roles", or_none(&object::node_roles(node)));
    metadata::write_labels_and_annotations(&mut page, metadata);
    page.field(
        0,
        "CreationTimestamp",
        &format_rfc1123(metadata["creationTimestamp"].time()),
    );
    scheduling::write_taints(&mut page, spec);
    page.field(
        0,
        "Unschedulable",
        &spec["unschedulable"].flag().to_string(),
    );
    write_lease(&mut page, context.lease);
    write_conditions(&mut page, status["conditions"].items());
    page.line(0, "Addresses:");
    for address in status["addresses"].items() {
        page.field(1, address["type"].text(), address["address"].text());
    }
    write_amounts(&mut page, 0, "Capacity:", &status["capacity"]);
    write_amounts(&mut page, 0, "Allocatable:", &status["allocatable"]);
    page.line(0, "System Info:");
    for (title, key) in SYSTEM_INFO {
        page.field(1, title, status["nodeInfo"][key].text());
    }
    page.field_unless_empty(0, "PodCIDR", spec["podCIDR"].text());
    page.field_unless_empty(0, "PodCIDRs", &spec["podCIDRs"].texts().join(","));
    page.field_unless_empty(0, "ProviderID", spec["providerID"].text());
    match context.pods {
        Some(pods) => allocation::write(&mut page, status, pods, now),
        None => page.field(0, "Pods", "not authorized"),
    }
    events::write(&mut page, context.events, Subject::Node(node), now);
    page.finish()
}

fn write_lease(page: &mut Page, lease: Result<&Value, &str>) {
    let spec = match lease {
        Ok(lease) => &lease["spec"],
        Err(why) => return page.field(0, "Lease", &format!("Failed to get lease: {why}")),
    };
    page.line(0, "Lease:");
    page.field(
        1,
        "HolderIdentity",
        spec["holderIdentity"].as_str().unwrap_or("<unset>"),
    );
    for (title, key) in [("AcquireTime", "acquireTime"), ("RenewTime", "renewTime")] {
        let time = spec[key].present().map(|it| format_rfc1123(it.time()));
        page.field(1, title, time.as_deref().unwrap_or("<unset>"));
    }
}

fn write_conditions(page: &mut Page, conditions: &[Value]) {
    if conditions.is_empty() {
        return;
    }
    page.line(0, "Conditions:");
    page.table_head(&[
        "Type",
        "Status",
        "LastHeartbeatTime",
        "LastTransitionTime",
        "Reason",
        "Message",
    ]);
    for condition in conditions {
        let cells = [
            condition["type"].text(),
            condition["status"].text(),
            &format_rfc1123(condition["lastHeartbeatTime"].time()),
            &format_rfc1123(condition["lastTransitionTime"].time()),
            condition["reason"].text(),
            condition["message"].text(),
        ];
        page.line(1, &cells.join(" \t"));
    }
}
