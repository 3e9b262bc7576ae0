//! Gate 5: checks whether a node's GPUs must be left alone right now.

use futures::future::join_all;

use crate::{Area, Cluster, Failure, Kind, PodSummary, Query, gpu};

/// Reads the node and its driver pods again, because on a large cluster a node's turn may come long
/// after the lists were fetched.
pub(super) async fn check(
    cluster: &Cluster,
    node: &str,
    target: &Area,
    note: impl FnOnce(&str),
) -> Result<(), Failure> {
    if let Some(process) = cluster.node(node).unkillable() {
        return Err(skipped_after_survivor(process));
    }
    let on_node = cluster.pods_on(target, node).await?;
    let drivers = on_node.iter().filter(|pod| gpu::is_driver_pod(pod));
    let drivers = drivers.map(|listed| async {
        let query = Query::of("pods")
            .within(&listed.namespace)
            .named(&listed.name);
        let current = cluster.current(&query).await;
        current.map_or_else(|_| listed.clone(), PodSummary::from)
    });
    let query = Query::of("nodes").named(node);
    let (node, drivers) = futures::join!(cluster.current(&query), join_all(drivers));

    match &node {
        Err(failure) if failure.kind == Kind::Forbidden => {
            note(&format!(
                "upgrades and MIG changes cannot be seen: {failure}"
            ));
        }
        Err(failure) if failure.kind.is_gap() => {
            let reason = format!("not run, because the node's state is unknown: {failure}");
            return Err(Kind::Skipped.because(reason));
        }
        _ => {}
    }
    let now = cluster.now().as_second();
    let by_labels = node.ok().and_then(|node| gpu::node_change(&node, now));
    let change = by_labels.or_else(|| drivers.iter().find_map(|pod| gpu::driver_change(pod, now)));
    match change {
        Some(change) => Err(Kind::Skipped.because(format!("not run, because {change}"))),
        None => Ok(()),
    }
}

/// The failure of a GPU command that was not run because `process` has survived SIGKILL.
pub fn skipped_after_survivor(process: &str) -> Failure {
    Kind::Skipped.because(format!(
        "not run, because this has survived SIGKILL: {process}"
    ))
}
