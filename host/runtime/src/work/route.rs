//! Follows a manifest's routes through the host's own list of the target's pods.

use std::collections::BTreeSet;
use std::sync::Arc;

use gather_cluster::{ContainerRef, ContainerSummary, Failure, Kind, PodSummary, Pods, gpu};
use gather_policy::{Route, Target};

use crate::context::{Context, denied};

pub(crate) struct Way {
    pub(crate) container: ContainerRef,
    pub(crate) prefix: Vec<String>,
}

/// The nodes that a route should reach, sick ones first.
pub(crate) async fn nodes(context: &Context, route: &str) -> Result<Vec<String>, Failure> {
    let routes = context.manifest.find_routes(route).map_err(denied)?;
    let (pods, all_nodes) = futures::join!(context.pods(), context.run.cluster.nodes());
    let pods = pods?;
    // A user who may not list nodes still gets those that the pods name.
    let all_nodes = all_nodes.unwrap_or_default();

    let on_route = |pod: &&PodSummary| routes.iter().any(|route| route.matches(&pod.labels));
    let hosts = pods.values().filter(on_route).map(|pod| &pod.node);
    let mut wanted: BTreeSet<&String> = hosts.filter(|node| !node.is_empty()).collect();
    if matches!(context.manifest.target, Some(Target::GpuOperator)) {
        let gpu_nodes = all_nodes.iter().filter(|node| gpu::is_gpu_node(node));
        wanted.extend(gpu_nodes.map(|node| &node.name));
    }
    wanted.retain(|node| context.run.options.chosen.has(node));
    let sick = sick_nodes(context).await?;
    let mut names = Vec::from_iter(wanted.into_iter().cloned());
    names.sort_by_key(|name| !sick.contains(name));
    Ok(names)
}

/// Only a plugin with a route is told, since only for those is the list of nodes fetched.
pub(crate) async fn sick_nodes(context: &Context) -> Result<Arc<BTreeSet<String>>, Failure> {
    match context.manifest.route.is_empty() {
        true => Ok(Arc::default()),
        false => Ok(context.run.cluster.sick_nodes(context.namespace()?).await),
    }
}

pub(crate) async fn find(
    context: &Context,
    route: &str,
    node: &str,
    only_in: Option<&str>,
) -> Result<Way, Failure> {
    let routes = context.manifest.find_routes(route).map_err(denied)?;
    context.run.options.chosen.check_node(node)?;
    let pods = context.pods().await?;
    let cluster = &context.run.cluster;
    let on_node = cluster.pods_on(context.namespace()?, node).await?;
    let candidates = candidates(&pods, &on_node, only_in);
    let mut obstacle = None;
    for route in &routes {
        for pod in candidates.iter().filter(|pod| route.matches(&pod.labels)) {
            for container in containers(route, pod) {
                if container.is_running() {
                    return Ok(way(route, pod, container));
                }
                // An init container that has done its work is no reason for anything.
                if container.role != "init" || container.reason != "Completed" {
                    obstacle.get_or_insert_with(|| not_running(pod, container));
                }
            }
        }
    }
    Err(match (obstacle, only_in) {
        (Some(obstacle), _) => Kind::Unreachable.because(obstacle),
        (None, Some(pod)) => Kind::Denied.because(format!(
            "the route {route:?} does not lead to a pod {pod:?} on {node:?}"
        )),
        (None, None) => Kind::Unreachable.because(format!("the node has no {route} pod")),
    })
}

/// Returns the named pods, best first. During an upgrade a node has two driver pods, and the one
/// that is not terminating is preferred.
fn candidates<'a>(pods: &'a Pods, names: &[String], only_in: Option<&str>) -> Vec<&'a PodSummary> {
    let wanted = names
        .iter()
        .filter(|name| only_in.is_none_or(|only| only == *name));
    let mut found = Vec::from_iter(wanted.filter_map(|name| pods.get(name)));
    found.sort_by_key(|pod| (pod.deleted.is_some(), !pod.ready));
    found
}

fn containers<'a>(route: &Route, pod: &'a PodSummary) -> Vec<&'a ContainerSummary> {
    let names = route.containers.iter();
    let mut found: Vec<_> = names
        .filter_map(|name| pod.container(name.as_str()))
        .collect();
    if found.is_empty() && (route.containers.is_empty() || route.or_default_container) {
        found.extend(pod.container(&pod.default_container));
    }
    found
}

fn way(route: &Route, pod: &PodSummary, container: &ContainerSummary) -> Way {
    Way {
        container: ContainerRef::new(pod, &container.name),
        prefix: route.prefix.clone(),
    }
}

fn not_running(pod: &PodSummary, container: &ContainerSummary) -> String {
    let reason = match container.reason.as_str() {
        "" => &pod.phase,
        reason => reason,
    };
    format!(
        "{} of {} is not running ({reason})",
        container.name, pod.name
    )
}
