//! Which pods ask for GPUs, where they run, and why the others wait.

mod gpu_pod;
mod table;
mod yaml;

use gather_sdk::{File, Job, Listing, Node, Query, Result};

use crate::gpu_pod::GpuPod;

gather_sdk::collector!(collect);

/// The `cluster` plugin uses the same text, so the host fetches these lists only once.
const NOT_TERMINATED: &str = "status.phase!=Succeeded,status.phase!=Failed";

fn collect() -> Result {
    let node_listing = Query::new("nodes").fetch();
    let nodes_in_cluster = node_listing.names().map_or(0, |names| names.len());
    let nodes = node_listing.nodes().into_iter().flatten();
    let gpu_nodes: Vec<Node> = nodes.filter(|node| node.gpu).collect();

    let listings = fetch_pods(&gpu_nodes, nodes_in_cluster);
    let jobs: Vec<Job> = listings.iter().map(Listing::job).collect();
    if jobs.iter().all(|job| job.wait().is_err()) {
        return Ok(());
    }
    let pods = listings.iter().flat_map(Listing::pods).flatten();
    let mut pods: Vec<GpuPod> = pods.filter_map(GpuPod::of).collect();
    pods.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
    // A pod that is scheduled or fails between two requests is in both answers.
    pods.dedup_by(|a, b| (&a.namespace, &a.name) == (&b.namespace, &b.name));

    let node_job = node_listing.job();
    let mut inputs: Vec<&Job> = jobs.iter().collect();
    File::save("workloads/gpu-pods.yaml", yaml::list(&pods), &inputs);
    inputs.push(&node_job);
    let report = table::report(&pods, &gpu_nodes);
    File::save("workloads/gpu-pods.txt", report, &inputs);
    Ok(())
}

fn fetch_pods(gpu_nodes: &[Node], nodes_in_cluster: usize) -> Vec<Listing> {
    let fetch = |fields: &str| Query::new("pods").fields(fields).fetch();
    // A node can refuse a pod, for example if it has no healthy GPU. Such a pod has failed.
    let mut listings = vec![fetch("status.phase=Failed")];
    if gpu_nodes.len() * 4 >= nodes_in_cluster {
        listings.push(fetch(NOT_TERMINATED));
    } else {
        // Most pods are then on other nodes. The empty name finds those that have no node yet.
        let names = gpu_nodes.iter().map(|node| node.name.as_str()).chain([""]);
        listings.extend(names.map(|name| fetch(&format!("spec.nodeName={name},{NOT_TERMINATED}"))));
    }
    listings
}
