//! GPU nodes, from their objects and from what their own programs printed.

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
    /// Other conditions that are true. All of those mean trouble, if they are Kubernetes' own.
    pub(crate) conditions: Vec<Condition>,
    pub(crate) cordoned: Option<Fact>,
    /// NVIDIA's resources only; `None` where the bundle does not list resources.
    pub(crate) capacity: Option<Fact>,
    pub(crate) resources: Vec<NodeResource>,
    pub(crate) heartbeat: Option<i64>,
    /// Its operands, as indices into the cluster's pods.
    pub(crate) pods: Vec<usize>,
    traits: Vec<(Trait, Fact)>,
}

#[derive(Default)]
pub(crate) struct NodeResource {
    pub(crate) name: String,
    pub(crate) capacity: u64,
    pub(crate) allocatable: Option<Fact>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trait {
    Product,
    Driver,
    Cuda,
    Vbios,
    Kernel,
    Os,
    Runtime,
    Kubelet,
    GpuCount,
    /// Lanes of the narrowest link of any GPU.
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

    /// NFD's label for an NVIDIA card.
    pub(crate) fn pci_label(&self) -> Option<&Fact> {
        let is_card = |key: &str| {
            key.starts_with("feature.node.kubernetes.io/pci-") && key.ends_with("10de.present")
        };
        let found = self.labels.iter().find(|(key, _)| is_card(key));
        found.map(|(_, value)| value)
    }

    pub(crate) fn get(&self, wanted: Trait) -> Option<&Fact> {
        let found = self.traits.iter().find(|(name, _)| *name == wanted);
        found.map(|(_, fact)| fact)
    }

    /// The first source to tell is the best one.
    pub(crate) fn note(&mut self, name: Trait, fact: Option<Fact>) {
        if let (None, Some(fact)) = (self.get(name), fact.filter(|it| !it.text.is_empty())) {
            self.traits.push((name, fact));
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
        match (condition.kind.as_str(), condition.holds) {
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
    let Some(path) = files.filled("state/nodes.yaml") else {
        return nodes;
    };
    each_object(path, KEEP, &mut |object| {
        let node = from_object(&object);
        let has_gpus = node.label_text("nvidia.com/gpu.present") == "true"
            || node.pci_label().is_some()
            || !node.resources.is_empty();
        if has_gpus {
            let name = object.text("/metadata/name");
            nodes.insert(name.to_owned(), node);
        }
    });
    nodes
}

fn from_object(object: &Field) -> Node {
    let labels = object.pairs("/metadata/labels").into_iter();
    let cordoned = object.at.field("/spec/unschedulable").says("true");
    let mut node = Node {
        described: true,
        labels: labels.map(|(key, value)| (key.to_owned(), value)).collect(),
        cordoned: object.flag("/spec/unschedulable").then_some(cordoned),
        capacity: Some(object.at.field("/status/capacity").says("")),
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
    node.note(Trait::Kernel, info.fact("/kernelVersion"));
    node.note(Trait::Os, info.fact("/osImage"));
    node.note(Trait::Runtime, info.fact("/containerRuntimeVersion"));
    node.note(Trait::Kubelet, info.fact("/kubeletVersion"));
    node
}
