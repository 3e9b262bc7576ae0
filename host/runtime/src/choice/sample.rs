//! Picks the nodes for `--sample`.

use std::collections::{BTreeSet, HashMap};

use gather_cluster::{NodeSummary, gpu};

/// Picks sick nodes first, then healthy ones. Within each group, every kind of hardware is picked
/// once before any kind is picked twice.
pub(super) fn of<'a>(
    mut nodes: Vec<&'a NodeSummary>,
    sick: &BTreeSet<String>,
    size: usize,
) -> Vec<&'a NodeSummary> {
    let is_healthy = |node: &NodeSummary| !sick.contains(&node.name);
    nodes.sort_by_key(|node| (is_healthy(node), &node.name));
    let mut seen: HashMap<_, usize> = HashMap::new();
    let mut ranked = Vec::from_iter(nodes.into_iter().map(|node| {
        let of_its_kind = seen.entry(gpu::kind_of_hardware(node)).or_default();
        *of_its_kind += 1;
        ((is_healthy(node), *of_its_kind), node)
    }));
    ranked.sort_by_key(|(rank, _)| *rank);
    let first = ranked.into_iter().take(size);
    first.map(|(_, node)| node).collect()
}
