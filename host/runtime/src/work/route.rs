//! Finds the container through which a command reaches its place or follows its route.
//! The pods come from the host's own list of the target, never from the plugin.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use gather_cluster::gpu::ways::{DriverAccess, WAYS};
use gather_cluster::{ContainerRef, ContainerSummary, Failure, Kind, PodSummary, Pods, gpu};
use gather_policy::{Destination, Place, Route, Target};

use crate::context::{Context, denied};

/// The running container to exec into, and the words to put before the command there.
pub(crate) struct Entrance {
    pub(crate) container: ContainerRef,
    pub(crate) prefix: Vec<String>,
}

/// The pods and containers of each of the host's ways, in the form of a plugin's route.
static ROUTES_OF_WAYS: LazyLock<[Route; WAYS.len()]> = LazyLock::new(|| {
    fn parsed<T: TryFrom<String, Error = String>>(texts: &[&str]) -> Vec<T> {
        let parse = |&text: &&str| T::try_from(text.to_owned()).expect("the ways are well-formed");
        texts.iter().map(parse).collect()
    }
    WAYS.each_ref().map(|way| Route {
        name: parsed(&["way"]).remove(0),
        pods: parsed(way.pods),
        containers: parsed(way.containers),
        or_default_container: way.or_default_container,
        prefix: Vec::new(),
    })
});

/// Returns the routes that lead to the destination, in the order in which they are tried.
fn routes<'a>(destination: &Destination<'a>) -> Vec<&'a Route> {
    match destination {
        Destination::Place(_) => ROUTES_OF_WAYS.iter().collect(),
        Destination::Routes(routes) => routes.clone(),
    }
}

/// Returns the prefix of the route at `index` of [`routes`].
fn prefix(destination: &Destination<'_>, index: usize, access: DriverAccess) -> Vec<String> {
    match destination {
        Destination::Place(Place::Node) => WAYS[index].node_prefix(),
        Destination::Place(Place::Driver) => WAYS[index].driver_prefix(access),
        Destination::Routes(routes) => routes[index].prefix.clone(),
    }
}

/// Returns the nodes that the named place or route should reach, sick ones first.
pub(crate) async fn nodes(context: &Context, name: &str) -> Result<Vec<String>, Failure> {
    let routes = routes(&context.manifest.find_destination(name).map_err(denied)?);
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

/// Returns no nodes to a plugin that enters no pods, because its RBAC rules may not list nodes.
pub(crate) async fn sick_nodes(context: &Context) -> Result<Arc<BTreeSet<String>>, Failure> {
    match context.manifest.enters_pods() {
        true => Ok(context.run.cluster.sick_nodes(context.namespace()?).await),
        false => Ok(Arc::default()),
    }
}

/// Finds the first running container on `node` that leads to the named place or route.
pub(crate) async fn find(
    context: &Context,
    name: &str,
    node: &str,
    only_in: Option<&str>,
    access: DriverAccess,
) -> Result<Entrance, Failure> {
    let destination = context.manifest.find_destination(name).map_err(denied)?;
    context.run.options.chosen.check_node(node)?;
    let pods = context.pods().await?;
    let cluster = &context.run.cluster;
    let on_node = cluster.pods_on(context.namespace()?, node).await?;
    let candidates = candidates(&pods, &on_node, only_in);
    let mut obstacle = None;
    for (index, route) in routes(&destination).into_iter().enumerate() {
        for pod in candidates.iter().filter(|pod| route.matches(&pod.labels)) {
            for container in containers(route, pod) {
                if container.is_running() {
                    return Ok(Entrance {
                        container: ContainerRef::new(pod, &container.name),
                        prefix: prefix(&destination, index, access),
                    });
                }
                // An init container that has completed does not explain why there is no way in.
                if container.role != "init" || container.reason != "Completed" {
                    obstacle.get_or_insert_with(|| not_running(pod, container));
                }
            }
        }
    }
    let lacking = match destination {
        Destination::Place(_) => "driver",
        Destination::Routes(_) => name,
    };
    Err(match (obstacle, only_in) {
        (Some(obstacle), _) => Kind::Unreachable.because(obstacle),
        (None, Some(pod)) => Kind::Denied.because(format!(
            "the route {name:?} does not lead to a pod {pod:?} on {node:?}"
        )),
        (None, None) => Kind::Unreachable.because(format!("the node has no {lacking} pod")),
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
