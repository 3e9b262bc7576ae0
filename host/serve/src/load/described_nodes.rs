//! Rebuilds nodes from descriptions and tables. must-gather.sh keeps them in no other form.

use std::collections::BTreeMap;
use std::io;

use gather_kube::age;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};

use super::description::{Description, cells, leading_cells, word_and_message};
use super::loader::Loader;
use crate::coverage::Part;
use crate::store::OUTLINE;

pub(super) const DESCRIPTIONS: &str = "gpu_nodes.descr";
const LEASES: &str = "leases.coordination.k8s.io";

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

pub(super) fn load(loader: &mut Loader<'_>) -> io::Result<()> {
    let mut has_leases = false;
    for description in Description::each(loader.view.trimmed_lines(DESCRIPTIONS)) {
        loader.add(&node(&description), None)?;
        if let Some(lease) = lease(&description) {
            loader.add(&lease, None)?;
            has_leases = true;
        }
    }
    if has_leases {
        loader.note(
            LEASES,
            Part::Partial(format!("what {DESCRIPTIONS} says of them")),
        );
    }
    Ok(())
}

/// Adds the nodes that have no description. The script describes only nodes that the operator has
/// labelled, and any file may be missing.
pub(super) fn load_undescribed(loader: &mut Loader<'_>, now: Timestamp) -> io::Result<()> {
    let mut nodes: BTreeMap<String, Value> = BTreeMap::new();
    for row in loader.view.trimmed_lines("gpu_nodes.status").skip(1) {
        nodes.extend(listed_node(&row, now));
    }
    let mut name = String::new();
    for line in loader.view.trimmed_lines("gpu_nodes.labels") {
        match line.strip_prefix("- ").map(|label| label.split_once('=')) {
            Some(Some((key, value))) => {
                nodes.entry(name.clone()).or_default()["metadata"]["labels"][key] = value.into();
            }
            None if !line.is_empty() => name = line,
            _ => {}
        }
    }
    for (name, mut node) in nodes {
        node["apiVersion"] = "v1".into();
        node["kind"] = "Node".into();
        node["metadata"]["name"] = name.into();
        node["metadata"]["annotations"] = json!({OUTLINE: "the bundle has no description of it"});
        loader.store.add(&node, None)?;
    }

    if loader
        .store
        .get("nodes")
        .is_some_and(|nodes| nodes.count() > 0)
        && let Some(coverage) = loader.store.coverage("nodes")
    {
        coverage.add(Part::Partial(
            "those with a GPU, rebuilt from the text of gpu_nodes.*".to_owned(),
        ));
        coverage.rebuilt = true;
    }
    Ok(())
}

/// Parses a row of `get nodes -o wide`.
fn listed_node(row: &str, now: Timestamp) -> Option<(String, Value)> {
    let [
        name,
        status,
        _roles,
        age,
        kubelet,
        internal,
        external,
        os,
        kernel,
        runtime,
    ] = cells(row)[..]
    else {
        return None;
    };
    let created =
        age::parse(age).and_then(|age| now.checked_sub(SignedDuration::from_secs(age)).ok());
    let ready = match status.split(',').next() {
        Some("Ready") => json!([{"type": "Ready", "status": "True"}]),
        Some("NotReady") => json!([{"type": "Ready", "status": "False"}]),
        _ => json!([]),
    };
    let known = [("InternalIP", internal), ("ExternalIP", external)].into_iter();
    let node = json!({
        "metadata": {"creationTimestamp": created.map(|time| format!("{time:.0}"))},
        "spec": {"unschedulable": status.contains("SchedulingDisabled")},
        "status": {
            "conditions": ready,
            "addresses": addresses(known.filter(|(_, address)| *address != "<none>")),
            "nodeInfo": {
                "kubeletVersion": kubelet, "osImage": os, "kernelVersion": kernel,
                "containerRuntimeVersion": runtime,
            },
        },
    });
    Some((name.to_owned(), node))
}

fn node(text: &Description) -> Value {
    let map = |field, between| Value::from_iter(text.pairs(field, between));
    let info = text.pairs("System Info", ':').filter_map(|(title, value)| {
        let (_, key) = SYSTEM_INFO.iter().find(|(known, _)| *known == title)?;
        Some((*key, value))
    });
    let mut node = json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {
            "name": text.value("Name"), "creationTimestamp": date(text.value("CreationTimestamp"), 0),
            "labels": map("Labels", '='), "annotations": annotations(text),
        },
        "spec": {
            "taints": Value::from_iter(text.lines("Taints").filter_map(taint)),
            "unschedulable": text.value("Unschedulable") == "true",
        },
        "status": {
            "conditions": Value::from_iter(text.lines("Conditions").skip(2).filter_map(condition)),
            "addresses": addresses(text.pairs("Addresses", ':')),
            "capacity": map("Capacity", ':'), "allocatable": map("Allocatable", ':'),
            "nodeInfo": Value::from_iter(info),
        },
    });
    for (title, key) in [("PodCIDR", "podCIDR"), ("ProviderID", "providerID")] {
        if !text.value(title).is_empty() {
            node["spec"][key] = text.value(title).into();
        }
    }
    if !text.value("PodCIDRs").is_empty() {
        node["spec"]["podCIDRs"] = text.value("PodCIDRs").split(',').collect();
    }
    node
}

fn addresses<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Value {
    let addresses = pairs.map(|(kind, address)| json!({"type": kind, "address": address}));
    addresses.collect()
}

/// Parses the annotations. A long value is on the lines below its key, indented further.
fn annotations(text: &Description) -> Map<String, Value> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let column = text.lines("Annotations").next().map_or(0, indent);
    let mut entries: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in text.lines("Annotations") {
        match (entries.last_mut(), line.trim().split_once(':')) {
            (Some((_, lines)), _) if indent(line) > column => lines.push(line.trim()),
            (_, Some((key, ""))) => entries.push((key, Vec::new())),
            (_, Some((key, value))) => entries.push((key, vec![value.trim()])),
            _ => {}
        }
    }
    let entries = entries.into_iter();
    entries
        .map(|(key, lines)| (key.to_owned(), lines.join("\n").into()))
        .collect()
}

fn taint(line: &str) -> Option<Value> {
    let (pair, effect) = line.trim().rsplit_once(':')?;
    Some(match pair.split_once('=') {
        Some((key, value)) => json!({"key": key, "value": value, "effect": effect}),
        None => json!({"key": pair, "effect": effect}),
    })
}

fn condition(row: &str) -> Option<Value> {
    let ([kind, status, heartbeat, transition], rest) = leading_cells(row)?;
    let (reason, message) = word_and_message(rest);
    Some(json!({
        "type": kind, "status": status, "reason": reason, "message": message,
        "lastHeartbeatTime": date(heartbeat, 0), "lastTransitionTime": date(transition, 0),
    }))
}

fn lease(text: &Description) -> Option<Value> {
    let fields = BTreeMap::from_iter(text.pairs("Lease", ':'));
    // A lease's times must have six decimals.
    let time = |title| fields.get(title).and_then(|text| date(text, 6));
    Some(json!({
        "apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
        "metadata": {"name": text.value("Name"), "namespace": "kube-node-lease"},
        "spec": {
            "holderIdentity": fields.get("HolderIdentity")?,
            "acquireTime": time("AcquireTime"), "renewTime": time("RenewTime"),
        },
    }))
}

/// Parses a time. `kubectl describe` prints one that is not set as a date in the year 1.
fn date(text: &str, decimals: usize) -> Option<String> {
    let time = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
    (time > Timestamp::UNIX_EPOCH).then(|| format!("{time:.decimals$}"))
}
