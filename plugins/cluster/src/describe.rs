//! `kubectl describe nodes`, from a few lists instead of four requests per node.

use std::collections::BTreeMap;

use gather_describe::{Events, NodeContainer, NodeContext, NodePod, Role};
use gather_kube::object;
use gather_sdk::{Container, Failure, File, Listing, Pod, Query, Result, Value, report};

const NOT_TERMINATED: &str = "status.phase!=Succeeded,status.phase!=Failed";

pub(crate) fn nodes(names: &[String], nodes_in_cluster: usize, path: &str) -> Result {
    let file = File::create(path);
    let nodes = Query::new("nodes").only(names).fetch();
    let events = Query::new("events")
        .fields("involvedObject.kind=Node")
        .fetch();
    let leases = Query::new("leases.coordination.k8s.io").in_namespace("kube-node-lease");
    let leases = leases.only(names).fetch();
    let pods = fetch_pods(names, nodes_in_cluster);
    for listing in [&nodes, &events, &leases].into_iter().chain(&pods) {
        file.depends_on(&listing.job());
    }

    let events: Option<Events> = events.objects().ok().map(Iterator::collect);
    let leases = by_name(&leases);
    let pods = pods_by_node(&pods, names).ok();
    for (index, node) in nodes.objects()?.enumerate() {
        let name = object::name(&node);
        let not_found = format!("leases.coordination.k8s.io {name:?} not found");
        let context = NodeContext {
            lease: match &leases {
                Ok(leases) => leases.get(name).ok_or(not_found.as_str()),
                Err(failure) => Err(&failure.message),
            },
            pods: pods
                .as_ref()
                .and_then(|pods| pods.get(name))
                .map(Vec::as_slice),
            events: events.as_ref(),
        };
        file.write(if index == 0 { "" } else { "\n\n" });
        file.write(gather_describe::node(&node, &context, report::now()));
    }
    file.close();
    Ok(())
}

/// If few nodes have GPUs, this lists pods node by node, since most pods are on other nodes.
fn fetch_pods(names: &[String], nodes_in_cluster: usize) -> Vec<Listing> {
    let fetch = |fields: &str| Query::new("pods").fields(fields).fetch();
    if names.len() * 4 >= nodes_in_cluster {
        return vec![fetch(NOT_TERMINATED)];
    }
    let on_node = |name| fetch(&format!("spec.nodeName={name},{NOT_TERMINATED}"));
    names.iter().map(on_node).collect()
}

type Fetched<T> = std::result::Result<BTreeMap<String, T>, Failure>;

fn pods_by_node(listings: &[Listing], names: &[String]) -> Fetched<Vec<NodePod>> {
    let mut by_node: BTreeMap<_, _> = names.iter().map(|n| (n.clone(), Vec::new())).collect();
    for listing in listings {
        for pod in listing.pods()? {
            if let Some(pods) = by_node.get_mut(&pod.node) {
                pods.push(node_pod(pod));
            }
        }
    }
    Ok(by_node)
}

fn by_name(listing: &Listing) -> Fetched<Value> {
    let named = |item: Value| (object::name(&item).to_owned(), item);
    Ok(listing.objects()?.map(named).collect())
}

fn node_pod(pod: Pod) -> NodePod {
    NodePod {
        namespace: pod.namespace,
        name: pod.name,
        created: pod.created,
        containers: pod
            .containers
            .into_iter()
            .filter_map(node_container)
            .collect(),
        overhead: pod.overhead,
        pod_requests: pod.requests,
        pod_limits: pod.limits,
    }
}

fn node_container(container: Container) -> Option<NodeContainer> {
    let role = match container.role.as_str() {
        "init" => Role::Init,
        "sidecar" => Role::Sidecar,
        "app" => Role::App,
        _ => return None,
    };
    Some(NodeContainer {
        role,
        requests: container.requests,
        limits: container.limits,
    })
}
