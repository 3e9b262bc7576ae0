//! Adds what the search found to the cluster: `nvidia-smi`'s values, and events in descriptions.

use crate::input::{Cluster, Event, Fact, Kind, Node, Trait};
use crate::scan::{Mark, Scan};

pub(crate) fn cluster(cluster: &mut Cluster, scan: &Scan) {
    add_node_properties(cluster, scan);
    add_described_events(cluster, scan);
}

/// What `nvidia-smi` said is newer than the labels, which fill the gaps.
fn add_node_properties(cluster: &mut Cluster, scan: &Scan) {
    for (name, node) in &mut cluster.nodes {
        let found = |mark| scan.on_node(name, mark).map(|hit| hit.fact());
        for (wanted, mark) in [
            (Trait::Driver, Mark::DriverVersion),
            (Trait::Cuda, Mark::CudaVersion),
            (Trait::GpuCount, Mark::GpuCount),
        ] {
            node.note(wanted, found(mark).next());
        }
        let narrowest = found(Mark::PcieWidth).min_by_key(|fact| fact.text.parse::<u64>().ok());
        node.note(Trait::PcieWidth, narrowest);
        node.note(Trait::Vbios, joined(found(Mark::Vbios)));
        let inactive = scan.on_node(name, Mark::InactiveLink).next();
        let inactive = inactive.map(|hit| hit.first_place().says(&hit.count.to_string()));
        let active = scan.on_node(name, Mark::ActiveLink).next();
        node.note(
            Trait::InactiveLinks,
            inactive.or(active.map(|hit| hit.first_place().says("0"))),
        );

        add_from_labels(node);
        node.note(Trait::Product, found(Mark::Product).next());
    }
}

/// The different values, in a fixed order, at the place of the last.
fn joined(facts: impl Iterator<Item = Fact>) -> Option<Fact> {
    let (mut values, mut at) = (Vec::new(), None);
    for fact in facts {
        if let Err(index) = values.binary_search(&fact.text) {
            values.insert(index, fact.text);
            at = Some(fact.at);
        }
    }
    Some(at?.says(&values.join(", ")))
}

fn add_from_labels(node: &mut Node) {
    let label = |key: &str| node.label(&format!("nvidia.com/{key}")).cloned();
    let parts = ["major", "minor", "rev"].map(|part| label(&format!("cuda.driver.{part}")));
    let older = parts[0].as_ref().map(|major| {
        let parts = Vec::from_iter(parts.iter().flatten().map(|part| part.text.as_str()));
        major.at.says(parts.join(".").trim_end_matches('.'))
    });
    // With MIG, the label counts instances, or only the GPUs that have none.
    let whole_gpus = matches!(
        node.label_text("nvidia.com/mig.config"),
        "" | "all-disabled"
    );
    let facts = [
        (Trait::Product, label("gpu.product")),
        (Trait::Driver, label("cuda.driver-version.full").or(older)),
        (Trait::Cuda, label("cuda.runtime-version.full")),
        (Trait::GpuCount, label("gpu.count").filter(|_| whole_gpus)),
    ];
    for (name, fact) in facts {
        node.note(name, fact);
    }
}

fn add_described_events(cluster: &mut Cluster, scan: &Scan) {
    for hit in scan.marked(Mark::WarningEvent) {
        let file = &cluster.files.0[hit.file];
        let kind = match file.kind {
            Kind::PodDescription => "Pod",
            _ => "DaemonSet",
        };
        let event = Event::from_row(kind, &file.owner, &hit.capture, &hit.last_place());
        cluster.events.extend(event);
    }
    for event in &mut cluster.events {
        event.time = event.time.or_else(|| Some(cluster.now? - event.age?));
    }
}
