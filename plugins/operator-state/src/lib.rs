//! Events, driver upgrades, configuration, GPU nodes, versions and Node Feature Discovery.

mod nfd;
mod text;
mod upgrades;
mod versions;

use gather_sdk::{Query, Result};

use crate::text::text;

gather_sdk::collector!(collect);

/// Helm can keep a release in a ConfigMap, Secrets and all, packed where redaction cannot look.
const NO_HELM_RELEASES: &str = "owner!=helm,OWNER!=TILLER";

struct GpuNodes {
    /// Sorted.
    names: Vec<String>,
    nodes_in_cluster: usize,
}

fn collect() -> Result {
    let in_target = |resource| Query::new(resource).in_target();
    in_target("events").save_yaml("state/events.yaml");
    in_target("controllerrevisions.apps").save_yaml("state/controllerrevisions.yaml");
    in_target("deployments.apps").save_yaml("state/deployments.yaml");
    in_target("leases.coordination.k8s.io").save_yaml("state/leases.yaml");
    in_target("configmaps")
        .labels(NO_HELM_RELEASES)
        .save_yaml("state/configmaps.yaml");
    Query::new("runtimeclasses.node.k8s.io").save_yaml("state/runtimeclasses.yaml");

    let nodes = GpuNodes::find();
    let nfd_home = nfd::save(nodes.as_ref().ok());
    let saved = nodes.as_ref().map_or(Ok(()), save_nodes);
    if nfd_home == nfd::Home::OwnNamespace {
        nfd::update_logs(nodes.as_ref().ok());
    }
    nodes.and(saved)
}

fn save_nodes(nodes: &GpuNodes) -> Result {
    nodes.query().save_yaml("state/nodes.yaml");
    upgrades::save(&nodes.query(), "state/upgrades.txt")?;
    versions::save(&nodes.query(), "state/version.txt")?;
    save_node_events(nodes, "state/node-events.yaml")
}

/// Upgrade events are among these. They are kept in the namespace `default`, beside tenants' own.
fn save_node_events(nodes: &GpuNodes, path: &str) -> Result {
    let query = Query::new("events").fields("involvedObject.kind=Node");
    let listing = query.fetch();
    let names: Vec<String> = listing
        .objects()?
        .filter(|event| nodes.has(text(&event["involvedObject"]["name"])))
        .map(|event| text(&event["metadata"]["name"]).to_owned())
        .collect();
    query.only(&names).save_yaml(path);
    Ok(())
}

impl GpuNodes {
    fn find() -> Result<Self> {
        let listing = Query::new("nodes").fetch();
        let gpu_nodes = listing.nodes()?.filter(|node| node.gpu);
        let mut names: Vec<String> = gpu_nodes.map(|node| node.name).collect();
        names.sort();
        Ok(Self {
            names,
            nodes_in_cluster: listing.names()?.len(),
        })
    }

    fn has(&self, name: &str) -> bool {
        let found = self.names.binary_search_by(|it| it.as_str().cmp(name));
        found.is_ok()
    }

    fn query(&self) -> Query {
        Query::new("nodes").only(&self.names)
    }
}
