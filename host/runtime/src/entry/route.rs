//! Follows the routes that a plugin declares into the pods of its target.

use gather_cluster::{ContainerSummary, Failure, Kind, PodSummary};
use gather_policy::Route;

/// Returns the first running container of `pods` that one of the routes leads to.
pub(super) fn find<'a>(
    routes: &[&'a Route],
    mut pods: Vec<&'a PodSummary>,
) -> Result<(&'a Route, &'a PodSummary, &'a str), Option<Failure>> {
    // During an upgrade a node has two pods, and the one that is not terminating is preferred.
    pods.sort_by_key(|pod| (pod.deleted.is_some(), !pod.ready));
    let mut obstacle = None;
    for route in routes {
        for pod in pods.iter().filter(|pod| route.matches(&pod.labels)) {
            for container in containers(route, pod) {
                if container.is_running() {
                    return Ok((route, pod, &container.name));
                }
                // An init container that has completed does not explain why there is no way in.
                if container.role != "init" || container.reason != "Completed" {
                    obstacle.get_or_insert_with(|| pod.why_not_running(container));
                }
            }
        }
    }
    Err(obstacle.map(|why| Kind::Unreachable.because(why)))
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
