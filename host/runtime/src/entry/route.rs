//! Follows the routes that a plugin declares into the pods of its target.

use gather_cluster::{Failure, Kind, PodSummary};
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
            let names = route.containers.iter().map(|name| name.as_str());
            let or_default = route.containers.is_empty() || route.or_default_container;
            for container in pod.containers_named(names, or_default) {
                if container.is_running() {
                    return Ok((route, pod, &container.name));
                }
                // An init container that has completed does not explain why there is no way in.
                if !container.is_completed_init() {
                    obstacle.get_or_insert_with(|| pod.why_not_running(container));
                }
            }
        }
    }
    Err(obstacle.map(|why| Kind::Unreachable.because(why)))
}
