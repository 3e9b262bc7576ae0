//! The model of a GPU node, and its reader for YAML.

use std::collections::BTreeMap;

use gather_kube::Quantity;

use super::controllers::Condition;
use super::files::Files;
use super::read::{Fact, Field, each_object};

#[derive(Default)]
pub(crate) struct Node {
    /// Whether the bundle shows its status, and not only its name.
    pub(crate) described: bool,
    pub(crate) labels: Vec<(String, Fact)>,
    pub(crate) not_ready: Option<Fact>,
    /// The true conditions other than `Ready`. Those that Kubernetes defines all mean trouble.
    pub(crate) conditions: Vec<Condition>,
    pub(crate) cordoned: Option<Fact>,
    /// Where the node's capacity is listed, or `None` if the bundle does not have it.
    pub(crate) capacity: Option<Fact>,
    /// Only NVIDIA's resources are kept.
    pub(crate) resources: Vec<NodeResource>,
    pub(crate) heartbeat: Option<i64>,
    /// The node's operand pods, as indices into the cluster's pods.
    pub(crate) pods: Vec<usize>,
    properties: Vec<(Property, Fact)>,
}

#[derive(Default)]
pub(crate) struct NodeResource {
    pub(crate) name: String,
    pub(crate) capacity: u64,
    pub(crate) allocatable: Option<Fact>,
}

/// A value that is reported for each node, and that can be compared between nodes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Property {
    Product,
    Driver,
    Cuda,
    Vbios,
    Kernel,
    Os,
    Runtime,
    Kubelet,
    GpuCount,
    /// The number of lanes of the narrowest PCIe link of any GPU.
    PcieWidth,
    InactiveLinks,
}

impl NodeResource {
    pub(crate) fn usable(&self) -> u64 {
        let allocatable = self.allocatable.as_ref();
        allocatable.map_or(self.capacity, |fact| {
            Quantity::parse_or_zero(&fact.text).units()
        })
    }
}

impl Node {
    pub(crate) fn label(&self, key: &str) -> Option<&Fact> {
        let found = self.labels.iter().find(|(name, _)| name == key);
        found.map(|(_, value)| value)
    }

    pub(crate) fn label_text(&self, key: &str) -> &str {
        self.label(key).map_or("", |fact| &fact.text)
    }

    /// Returns Node Feature Discovery's label for an NVIDIA card.
    pub(crate) fn pci_label(&self) -> Option<&Fact> {
        let is_card = |key: &str| {
            key.starts_with("feature.node.kubernetes.io/pci-") && key.ends_with("10de.present")
        };
        let found = self.labels.iter().find(|(key, _)| is_card(key));
        found.map(|(_, value)| value)
    }

    pub(crate) fn get(&self, wanted: Property) -> Option<&Fact> {
        let found = self.properties.iter().find(|(name, _)| *name == wanted);
        found.map(|(_, fact)| fact)
    }

    /// Sources are read in order of reliability, so the first value is kept.
    pub(crate) fn set_if_unknown(&mut self, name: Property, fact: Option<Fact>) {
        if let (None, Some(fact)) = (self.get(name), fact.filter(|it| !it.text.is_empty())) {
            self.properties.push((name, fact));
        }
    }

    pub(super) fn add_resource(&mut self, name: &str, amount: Fact, allocatable: bool) {
        if !name.starts_with("nvidia.com/") {
            return;
        }
        if !allocatable {
            self.resources.push(NodeResource {
                name: name.to_owned(),
                capacity: Quantity::parse_or_zero(&amount.text).units(),
                allocatable: None,
            });
        } else if let Some(resource) = self.resources.iter_mut().find(|it| it.name == name) {
            resource.allocatable = Some(amount);
        }
    }

    pub(super) fn add_condition(&mut self, condition: Condition, heartbeat: Option<i64>) {
        self.heartbeat = self.heartbeat.max(heartbeat);
        match (condition.kind.as_str(), condition.is_true) {
            ("Ready", false) => self.not_ready = Some(condition.message),
            ("Ready", true) | (_, false) => {}
            (_, true) => self.conditions.push(condition),
        }
    }
}

pub(super) fn read(files: &Files) -> BTreeMap<String, Node> {
    const KEEP: &str = "/metadata/name /metadata/labels /spec/unschedulable /status/conditions \
                        /status/capacity /status/allocatable /status/nodeInfo";
    let mut nodes = BTreeMap::new();
    let Some(path) = files.non_empty("state/nodes.yaml") else {
        return nodes;
    };
    each_object(path, KEEP, &mut |object| {
        nodes.insert(object.text("/metadata/name").into(), from_object(&object));
    });
    nodes
}

fn from_object(object: &Field) -> Node {
    let labels = object.pairs("/metadata/labels").into_iter();
    let cordoned = object.at.field("/spec/unschedulable").with_text("true");
    let mut node = Node {
        described: true,
        labels: labels.map(|(key, value)| (key.to_owned(), value)).collect(),
        cordoned: object.flag("/spec/unschedulable").then_some(cordoned),
        capacity: Some(object.at.field("/status/capacity").with_text("")),
        ..Node::default()
    };
    for condition in object.items("/status/conditions") {
        let heartbeat = condition.time("/lastHeartbeatTime");
        node.add_condition(Condition::new(&condition), heartbeat);
    }
    for (list, allocatable) in [("/status/capacity", false), ("/status/allocatable", true)] {
        for (name, amount) in object.pairs(list) {
            node.add_resource(name, amount, allocatable);
        }
    }
    let info = object.get("/status/nodeInfo");
    node.set_if_unknown(Property::Kernel, info.fact("/kernelVersion"));
    node.set_if_unknown(Property::Os, info.fact("/osImage"));
    node.set_if_unknown(Property::Runtime, info.fact("/containerRuntimeVersion"));
    node.set_if_unknown(Property::Kubelet, info.fact("/kubeletVersion"));
    node
}
