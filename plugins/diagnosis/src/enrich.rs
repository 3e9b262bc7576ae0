//! Adds what the search found to the cluster: `nvidia-smi`'s values, and events in descriptions.

use crate::input::{Cluster, Event, Fact, Kind, Node, Property};
use crate::scan::{Marker, Scan};

pub(crate) fn cluster(cluster: &mut Cluster, scan: &Scan) {
    add_node_properties(cluster, scan);
    add_described_events(cluster, scan);
}

/// `nvidia-smi`'s output is newer than the node's labels, so labels only fill the gaps.
fn add_node_properties(cluster: &mut Cluster, scan: &Scan) {
    for (name, node) in &mut cluster.nodes {
        let found = |marker| scan.on_node(name, marker).map(|hit| hit.fact());
        for (wanted, marker) in [
            (Property::Driver, Marker::DriverVersion),
            (Property::Cuda, Marker::CudaVersion),
            (Property::GpuCount, Marker::GpuCount),
        ] {
            node.set_if_unknown(wanted, found(marker).next());
        }
        let narrowest = found(Marker::PcieWidth).min_by_key(|fact| fact.text.parse::<u64>().ok());
        node.set_if_unknown(Property::PcieWidth, narrowest);
        node.set_if_unknown(Property::Vbios, joined(found(Marker::Vbios)));
        let inactive = scan.on_node(name, Marker::InactiveLink).next();
        let inactive = inactive.map(|hit| hit.first_location().with_text(&hit.count.to_string()));
        let active = scan.on_node(name, Marker::ActiveLink).next();
        node.set_if_unknown(
            Property::InactiveLinks,
            inactive.or(active.map(|hit| hit.first_location().with_text("0"))),
        );

        add_from_labels(node);
        node.set_if_unknown(Property::Product, found(Marker::Product).next());
    }
}

/// Joins the distinct values in sorted order. The result has the location of the last new value.
fn joined(facts: impl Iterator<Item = Fact>) -> Option<Fact> {
    let (mut values, mut at) = (Vec::new(), None);
    for fact in facts {
        if let Err(index) = values.binary_search(&fact.text) {
            values.insert(index, fact.text);
            at = Some(fact.at);
        }
    }
    Some(at?.with_text(&values.join(", ")))
}

fn add_from_labels(node: &mut Node) {
    let label = |key: &str| node.label(&format!("nvidia.com/{key}")).cloned();
    let parts = ["major", "minor", "rev"].map(|part| label(&format!("cuda.driver.{part}")));
    let older = parts[0].as_ref().map(|major| {
        let parts = Vec::from_iter(parts.iter().flatten().map(|part| part.text.as_str()));
        major.at.with_text(parts.join(".").trim_end_matches('.'))
    });
    // With MIG, `gpu.count` counts MIG instances, or only the GPUs that are not partitioned.
    let whole_gpus = matches!(
        node.label_text("nvidia.com/mig.config"),
        "" | "all-disabled"
    );
    let facts = [
        (Property::Product, label("gpu.product")),
        (
            Property::Driver,
            label("cuda.driver-version.full").or(older),
        ),
        (Property::Cuda, label("cuda.runtime-version.full")),
        (
            Property::GpuCount,
            label("gpu.count").filter(|_| whole_gpus),
        ),
    ];
    for (name, fact) in facts {
        node.set_if_unknown(name, fact);
    }
}

fn add_described_events(cluster: &mut Cluster, scan: &Scan) {
    for hit in scan.with_marker(Marker::WarningEvent) {
        let file = &cluster.files.0[hit.file];
        let kind = match file.kind {
            Kind::PodDescription => "Pod",
            _ => "DaemonSet",
        };
        let event = Event::from_row(kind, &file.owner, &hit.capture, &hit.last_location());
        cluster.events.extend(event);
    }
    for event in &mut cluster.events {
        event.time = event.time.or_else(|| Some(cluster.now? - event.age?));
    }
}
