//! The columns of workload controllers and Services.

use gather_kube::{Json, LabelSelector, object};
use serde_json::Value;

use super::column::{AGE, Column, NAME, Row, column, joined, labels, or, or_none, wide};

const CONTAINERS: Column = wide("Containers", |row| of_containers(row, "name"));
const IMAGES: Column = wide("Images", |row| of_containers(row, "image"));
const SELECTOR: Column = wide("Selector", |row| {
    or_none(&LabelSelector::from_json(row.at("spec.selector")).to_string())
});
const READY_REPLICAS: Column = column("Ready", |row| {
    format!(
        "{}/{}",
        row.number("status.readyReplicas"),
        row.number("spec.replicas")
    )
    .into()
});

pub(super) fn columns(resource: &str) -> Option<Vec<Column>> {
    Some(match resource {
        "daemonsets.apps" => vec![
            NAME,
            column("Desired", |row| row.number("status.desiredNumberScheduled")),
            column("Current", |row| row.number("status.currentNumberScheduled")),
            column("Ready", |row| row.number("status.numberReady")),
            column("Up-to-date", |row| {
                row.number("status.updatedNumberScheduled")
            }),
            column("Available", |row| row.number("status.numberAvailable")),
            column("Node Selector", |row| {
                labels(row.at("spec.template.spec.nodeSelector"))
            }),
            AGE,
            CONTAINERS,
            IMAGES,
            SELECTOR,
        ],
        "deployments.apps" => vec![
            NAME,
            READY_REPLICAS,
            column("Up-to-date", |row| row.number("status.updatedReplicas")),
            column("Available", |row| row.number("status.availableReplicas")),
            AGE,
            CONTAINERS,
            IMAGES,
            SELECTOR,
        ],
        "replicasets.apps" => vec![
            NAME,
            column("Desired", |row| row.number("spec.replicas")),
            column("Current", |row| row.number("status.replicas")),
            column("Ready", |row| row.number("status.readyReplicas")),
            AGE,
            CONTAINERS,
            IMAGES,
            SELECTOR,
        ],
        "statefulsets.apps" => vec![NAME, READY_REPLICAS, AGE, CONTAINERS, IMAGES],
        "controllerrevisions.apps" => vec![
            NAME,
            column("Controller", controller),
            column("Revision", |row| row.number("revision")),
            AGE,
        ],
        "services" => vec![
            NAME,
            column("Type", |row| row.text("spec.type")),
            column("Cluster-IP", |row| or_none(row.at("spec.clusterIP").text())),
            column("External-IP", external_addresses),
            column("Port(s)", ports),
            AGE,
            wide("Selector", |row| labels(row.at("spec.selector"))),
        ],
        _ => return None,
    })
}

fn of_containers(row: &Row<'_>, key: &str) -> Value {
    let containers = row.at("spec.template.spec.containers").items();
    joined(containers.iter().map(|container| container[key].text())).into()
}

fn controller(row: &Row<'_>) -> Value {
    let Some(owner) = object::controller(row.object) else {
        return or_none("");
    };
    let (kind, name) = (owner["kind"].text().to_lowercase(), owner["name"].text());
    match owner["apiVersion"].text().split_once('/') {
        Some((group, _)) => format!("{kind}.{group}/{name}").into(),
        None => format!("{kind}/{name}").into(),
    }
}

fn external_addresses(row: &Row<'_>) -> Value {
    let given = row.at("spec.externalIPs").items().iter().map(Json::text);
    match row.at("spec.type").text() {
        "ExternalName" => row.text("spec.externalName"),
        "LoadBalancer" => {
            let ingress = row.at("status.loadBalancer.ingress").items().iter();
            let assigned = ingress.filter_map(|i| i["ip"].as_str().or(i["hostname"].as_str()));
            let assigned = std::collections::BTreeSet::from_iter(assigned);
            or(&joined(assigned.into_iter().chain(given)), "<pending>")
        }
        _ => or_none(&joined(given)),
    }
}

fn ports(row: &Row<'_>) -> Value {
    let ports = row.at("spec.ports").items().iter().map(|port| {
        let (number, protocol) = (port["port"].int(), port["protocol"].text());
        match port["nodePort"].int() {
            0 => format!("{number}/{protocol}"),
            on_node => format!("{number}:{on_node}/{protocol}"),
        }
    });
    or_none(&joined(ports))
}
