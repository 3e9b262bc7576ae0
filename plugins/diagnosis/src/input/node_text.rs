//! Nodes from the script's three texts: the description, the table and the labels.

use std::collections::BTreeMap;

use super::cluster::Cluster;
use super::controllers::Condition;
use super::events::Event;
use super::nodes::{Node, Trait};
use super::read::{Place, cells, each_line, each_row, keyed};
use super::time;

/// Fills in the nodes that no object described. Gives the node of each pod that the description
/// lists.
pub(super) fn read(cluster: &mut Cluster) -> BTreeMap<String, String> {
    let has_objects = !cluster.nodes.is_empty();
    let has_events = cluster.files.index("state/node-events.yaml").is_some();
    let mut description = Description::default();
    if let Some(path) = cluster.files.filled("gpu_nodes.descr")
        && !(has_objects && has_events)
    {
        each_line(path, &mut |line, at| description.add(line, &at));
    }
    for (name, node) in description.nodes {
        cluster.nodes.entry(name).or_insert(node);
    }
    if !has_events {
        cluster.events.append(&mut description.events);
    }
    if !has_objects {
        read_table(cluster);
        read_labels(cluster);
    }
    description.node_of_pod
}

#[derive(Default)]
struct Description {
    nodes: Vec<(String, Node)>,
    events: Vec<Event>,
    node_of_pod: BTreeMap<String, String>,
    section: String,
}

impl Description {
    fn add(&mut self, line: &str, at: &Place) {
        let (indent, key, value) = keyed(line);
        if indent == 0 {
            key.clone_into(&mut self.section);
            if key == "Name" {
                self.nodes.push((value.to_owned(), Node::default()));
            }
        }
        let Some((name, node)) = self.nodes.last_mut() else {
            return;
        };
        node.described = true;
        match (self.section.as_str(), indent, key) {
            ("Labels", 0, _) => add_label(node, value, at),
            ("Labels", ..) => add_label(node, line, at),
            ("Unschedulable", ..) => node.cordoned = (value == "true").then(|| at.says(value)),
            ("Lease", _, "RenewTime") => node.heartbeat = time::parse(value),
            ("Conditions", ..) => add_condition(node, line, at),
            ("Capacity", 0, _) => node.capacity = Some(at.says("")),
            ("Capacity", ..) => node.add_resource(key, at.says(value), false),
            ("Allocatable", ..) => node.add_resource(key, at.says(value), true),
            ("System Info", ..) => {
                let name = match key {
                    "Kernel Version" => Trait::Kernel,
                    "OS Image" => Trait::Os,
                    "Container Runtime Version" => Trait::Runtime,
                    "Kubelet Version" => Trait::Kubelet,
                    _ => return,
                };
                node.note(name, Some(at.says(value)));
            }
            ("Non-terminated Pods", 1.., _) => {
                if let [_namespace, pod, ..] = cells(line)[..] {
                    self.node_of_pod.insert(pod.to_owned(), name.clone());
                }
            }
            ("Events", ..) => self.events.extend(Event::from_row("Node", name, line, at)),
            _ => {}
        }
    }
}

fn add_label(node: &mut Node, text: &str, at: &Place) {
    if let Some((key, value)) = text.trim().split_once('=') {
        node.labels.push((key.to_owned(), at.says(value)));
    }
}

fn add_condition(node: &mut Node, line: &str, at: &Place) {
    if let [
        kind,
        status @ ("True" | "False" | "Unknown"),
        heartbeat,
        _changed,
        rest @ ..,
    ] = &cells(line)[..]
    {
        let condition = Condition {
            kind: kind.to_string(),
            holds: *status == "True",
            reason: rest.first().copied().unwrap_or_default().to_owned(),
            message: at.says(&rest.get(1..).unwrap_or_default().join(" ")),
        };
        node.add_condition(condition, time::parse(heartbeat));
    }
}

fn read_table(cluster: &mut Cluster) {
    let Some(path) = cluster.files.filled("gpu_nodes.status") else {
        return;
    };
    each_row(path, &mut |row| {
        let node = cluster.nodes.entry(row.cell("NAME").into()).or_default();
        if node.described {
            return;
        }
        node.described = true;
        let status = row.cell("STATUS");
        node.not_ready = (!status.starts_with("Ready")).then(|| row.at.says(""));
        node.cordoned = status.contains("Disabled").then(|| row.at.says(status));
        for (name, heading) in [
            (Trait::Kernel, "KERNEL-VERSION"),
            (Trait::Os, "OS-IMAGE"),
            (Trait::Runtime, "CONTAINER-RUNTIME"),
            (Trait::Kubelet, "VERSION"),
        ] {
            node.note(name, Some(row.at.says(row.cell(heading))));
        }
    });
}

/// The only file that has the nodes which the operator has not labelled. It may list one twice.
fn read_labels(cluster: &mut Cluster) {
    let Some(path) = cluster.files.filled("gpu_nodes.labels") else {
        return;
    };
    let mut unlabelled = None;
    each_line(path, &mut |line, at| match line.strip_prefix("- ") {
        Some(label) => {
            if let Some(node) = unlabelled.as_ref().and_then(|it| cluster.nodes.get_mut(it)) {
                add_label(node, label, &at);
            }
        }
        None if line.is_empty() || line.contains([' ', '=']) => {}
        None => {
            let node = cluster.nodes.entry(line.to_owned()).or_default();
            unlabelled = node.labels.is_empty().then(|| line.to_owned());
        }
    });
}
