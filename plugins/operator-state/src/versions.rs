//! The versions that maintainers ask for in a bug report, with the number of GPU nodes that run
//! each.

use std::collections::BTreeMap;

use gather_kube::Json;
use gather_sdk::{File, Query, Result};

use crate::table::{aligned, row};

/// Each component, and where a Node has its version.
const OF_NODES: [(&str, &str); 6] = [
    ("kubelet", "/status/nodeInfo/kubeletVersion"),
    ("runtime", "/status/nodeInfo/containerRuntimeVersion"),
    ("system", "/status/nodeInfo/osImage"),
    ("kernel", "/status/nodeInfo/kernelVersion"),
    ("architecture", "/status/nodeInfo/architecture"),
    (
        "driver",
        "/metadata/labels/nvidia.com~1cuda.driver-version.full",
    ),
];

pub(crate) fn save(nodes: &Query, path: &str) -> Result {
    let (nodes, pods) = (nodes.fetch(), Query::new("pods").in_target().fetch());
    let mut rows = row(&["COMPONENT", "VERSION", "WHERE"]);
    for pod in pods.pods().into_iter().flatten() {
        if pod.label("app") != Some("gpu-operator") {
            continue;
        }
        let mut containers = pod.containers.iter();
        if let Some(container) = containers.find(|c| c.name == pod.default_container) {
            rows += &row(&["operator", &container.image, &pod.name]);
        }
        if let Some(chart) = pod.label("helm.sh/chart") {
            rows += &row(&["chart", chart, &pod.name]);
        }
    }

    let mut counts = BTreeMap::<(usize, String), usize>::new();
    for node in nodes.objects()? {
        for (index, (_, pointer)) in OF_NODES.iter().enumerate() {
            let version = node.pointer(pointer).map(Json::text).unwrap_or_default();
            *counts.entry((index, version.to_owned())).or_default() += 1;
        }
    }
    for ((index, version), count) in counts {
        let place = format!("{count} GPU node{}", if count == 1 { "" } else { "s" });
        rows += &row(&[OF_NODES[index].0, &version, &place]);
    }
    rows += "\nThe API server's version is in manifest.json, under \"cluster\".\n";
    File::save(path, aligned(&rows), &[&nodes.job(), &pods.job()]);
    Ok(())
}
