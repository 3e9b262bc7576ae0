//! Prints the pods as tables for people to read. Waiting pods come first.

use std::collections::BTreeMap;
use std::io::Write;

use gather_sdk::Node;
use tabwriter::TabWriter;

use crate::gpu_pod::{GpuPod, gpu_counts};

const POD_HEADING: &str = "NAMESPACE\tNAME\tNODE\tPHASE\tASKS FOR\tOWNER\tCREATED";

pub(crate) fn report(pods: &[GpuPod], nodes: &[Node]) -> Vec<u8> {
    let (waiting, running): (Vec<_>, Vec<_>) = pods.iter().partition(|p| p.waiting.is_some());
    let rows = |pods: Vec<&GpuPod>| pods.into_iter().map(row).collect();
    let sections = [
        section(
            "Waiting or refused",
            &format!("{POD_HEADING}\tWHY"),
            rows(waiting),
        ),
        section("Running", POD_HEADING, rows(running)),
        section(
            "Resources of GPU nodes, without DRA's devices",
            "NODE\tRESOURCE\tREQUESTED\tALLOCATABLE",
            node_rows(pods, nodes),
        ),
    ];
    let mut table = TabWriter::new(Vec::new()).padding(3);
    let written = table.write_all(sections.join("\n").as_bytes()).ok();
    let table = written.and_then(|()| table.into_inner().ok());
    table.expect("writing to memory cannot fail")
}

fn section(title: &str, heading: &str, rows: Vec<String>) -> String {
    match rows.len() {
        0 => format!("{title}: none\n"),
        count => format!("{title}: {count}\n{heading}\n{}\n", rows.join("\n")),
    }
}

fn row(pod: &GpuPod) -> String {
    let requests = pod.requests.iter().map(|(name, n)| format!("{name}={n}"));
    let claims = pod.claims.iter().map(|name| format!("claim/{name}"));
    let asks = Vec::from_iter(requests.chain(claims)).join(",");
    let cells = [
        &pod.namespace,
        &pod.name,
        &pod.node,
        &pod.phase,
        &asks,
        &pod.owner,
        &pod.created,
    ];
    let cells = cells.into_iter().chain(&pod.waiting);
    Vec::from_iter(cells.map(|cell| if cell.is_empty() { "-" } else { cell })).join("\t")
}

fn node_rows(pods: &[GpuPod], nodes: &[Node]) -> Vec<String> {
    let mut amounts = BTreeMap::<(&str, &str), (u64, u64)>::new();
    for node in nodes {
        for (resource, allocatable) in gpu_counts(&node.allocatable) {
            amounts.insert((&node.name, resource), (0, allocatable));
        }
    }
    for pod in pods.iter().filter(|pod| pod.phase != "Failed") {
        for (resource, count) in &pod.requests {
            if let Some((requested, _)) = amounts.get_mut(&(pod.node.as_str(), resource.as_str())) {
                *requested = requested.saturating_add(*count);
            }
        }
    }
    let row = |((node, resource), (requested, allocatable))| {
        format!("{node}\t{resource}\t{requested}\t{allocatable}")
    };
    amounts.into_iter().map(row).collect()
}
