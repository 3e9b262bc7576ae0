//! A recording is a set of objects as the API server returned them, and the time at which
//! kubectl described them. This module does with it what a plugin does with a cluster.

use std::path::PathBuf;

use gather_describe::{DaemonSetPods, Events, NodeContainer, NodeContext, NodePod, Role};
use gather_kube::{Json, object};
use serde_json::Value;

pub(crate) struct Recording {
    pub(crate) objects: Vec<Value>,
    pub(crate) now: i64,
}

pub(crate) fn read(file: &str) -> String {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/recording");
    std::fs::read_to_string(folder.join(file)).unwrap_or_else(|error| panic!("{file}: {error}"))
}

impl Recording {
    pub(crate) fn load(name: &str) -> Self {
        let recording: Value = serde_json::from_str(&read(&format!("{name}.json"))).unwrap();
        Self {
            objects: recording["objects"].items().to_vec(),
            now: recording["now"].as_i64().unwrap(),
        }
    }

    pub(crate) fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(move |each| each["kind"] == kind)
    }

    /// Every object of that kind, as one `kubectl describe` prints them.
    pub(crate) fn describe(&self, kind: &str) -> String {
        let mut events = Events::default();
        self.of_kind("Event").for_each(|event| events.add(event));
        let mut pods = DaemonSetPods::default();
        self.of_kind("Pod").for_each(|pod| pods.add(pod));

        let describe = |object| match kind {
            "Pod" => gather_describe::pod(object, Some(&events), self.now),
            "Node" => self.describe_node(object, &events),
            _ => gather_describe::daemon_set(object, pods.counts(object), Some(&events), self.now),
        };
        let texts: Vec<_> = self.of_kind(kind).map(describe).collect();
        texts.join("\n\n")
    }

    fn describe_node(&self, node: &Value, events: &Events) -> String {
        let name = &node["metadata"]["name"];
        let lease = self
            .of_kind("Lease")
            .find(|lease| lease["metadata"]["name"] == *name);
        let no_lease = format!("leases.coordination.k8s.io {name} not found");
        let pods = self
            .of_kind("Pod")
            .filter(|pod| pod["spec"]["nodeName"] == *name);
        let pods: Vec<_> = pods.map(node_pod).collect();
        let context = NodeContext {
            lease: lease.ok_or(&no_lease),
            pods: Some(&pods),
            events: Some(events),
        };
        gather_describe::node(node, &context, self.now)
    }
}

fn node_pod(pod: &Value) -> NodePod {
    let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
    let container = |container: &Value, role| NodeContainer {
        role,
        requests: container["resources"]["requests"].owned_pairs(),
        limits: container["resources"]["limits"].owned_pairs(),
    };
    let early = spec["initContainers"].items().iter().map(|each| {
        let restarts = object::is_sidecar(each);
        container(each, if restarts { Role::Sidecar } else { Role::Init })
    });
    let apps = spec["containers"].items().iter();
    NodePod {
        namespace: object::namespace(pod).into(),
        name: object::name(pod).into(),
        created: metadata["creationTimestamp"].time().unwrap_or_default(),
        containers: early
            .chain(apps.map(|each| container(each, Role::App)))
            .collect(),
        overhead: spec["overhead"].owned_pairs(),
        ..NodePod::default()
    }
}
