//! `kubectl describe daemonset`.

use std::collections::BTreeMap;

use gather_kube::{Json, LabelSelector, object};
use serde_json::Value;

use crate::container::{self, Owner};
use crate::events::{self, Events, Subject};
use crate::metadata::{self, annotations, labels};
use crate::page::{Page, or_none};
use crate::{scheduling, volume};

const NODE_COUNTS: [(&str, &str); 5] = [
    (
        "Desired Number of Nodes Scheduled",
        "desiredNumberScheduled",
    ),
    (
        "Current Number of Nodes Scheduled",
        "currentNumberScheduled",
    ),
    (
        "Number of Nodes Scheduled with Up-to-date Pods",
        "updatedNumberScheduled",
    ),
    (
        "Number of Nodes Scheduled with Available Pods",
        "numberAvailable",
    ),
    ("Number of Nodes Misscheduled", "numberMisscheduled"),
];

/// A DaemonSet's pods by phase. `waiting` counts the phase `Pending`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PodCounts {
    pub running: u32,
    pub waiting: u32,
    pub succeeded: u32,
    pub failed: u32,
}

/// The pods of a namespace, reduced to what it takes to count them for each DaemonSet.
#[derive(Debug, Default)]
pub struct DaemonSetPods {
    by_controller_uid: BTreeMap<String, Vec<OwnedPod>>,
}

#[derive(Debug)]
struct OwnedPod {
    labels: Vec<(String, String)>,
    phase: String,
}

impl OwnedPod {
    fn label(&self, key: &str) -> Option<&str> {
        let found = self.labels.iter().find(|(name, _)| name == key);
        found.map(|(_, value)| value.as_str())
    }
}

impl DaemonSetPods {
    /// Takes any pod; one without a controller is dropped.
    pub fn add(&mut self, pod: &Value) {
        let Some(controller) = object::controller(pod) else {
            return;
        };
        let siblings = self
            .by_controller_uid
            .entry(controller["uid"].text().to_owned());
        siblings.or_default().push(OwnedPod {
            labels: pod["metadata"]["labels"].owned_pairs(),
            phase: pod["status"]["phase"].text().to_owned(),
        });
    }

    /// Counts the pods that `daemon_set` both controls and selects.
    pub fn counts(&self, daemon_set: &Value) -> PodCounts {
        let selector = LabelSelector::from_json(&daemon_set["spec"]["selector"]);
        let owned = self
            .by_controller_uid
            .get(daemon_set["metadata"]["uid"].text());
        let mut counts = PodCounts::default();
        for pod in owned
            .into_iter()
            .flatten()
            .filter(|pod| selector.matches_with(|key| pod.label(key)))
        {
            match pod.phase.as_str() {
                "Running" => counts.running += 1,
                "Pending" => counts.waiting += 1,
                "Succeeded" => counts.succeeded += 1,
                "Failed" => counts.failed += 1,
                _ => {}
            }
        }
        counts
    }
}

/// Describes a DaemonSet as of `now`, in Unix seconds. `events` is `None` if they could not be
/// read.
pub fn daemon_set(
    daemon_set: &Value,
    pods: PodCounts,
    events: Option<&Events>,
    now: i64,
) -> String {
    let (metadata, spec) = (&daemon_set["metadata"], &daemon_set["spec"]);
    let node_selector = labels(&spec["template"]["spec"]["nodeSelector"]).join(",");
    let mut page = Page::default();
    page.field(0, "Name", metadata["name"].text());
    page.field(0, "Namespace", metadata["namespace"].text());
    page.field(
        0,
        "Selector",
        &LabelSelector::from_json(&spec["selector"]).to_string(),
    );
    page.field(0, "Node-Selector", or_none(&node_selector));
    metadata::write_labels_and_annotations(&mut page, metadata);
    write_counts(&mut page, &daemon_set["status"], pods);
    write_template(&mut page, &spec["template"]);
    events::write(&mut page, events, Subject::DaemonSet(daemon_set), now);
    page.finish()
}

fn write_counts(page: &mut Page, status: &Value, pods: PodCounts) {
    for (title, key) in NODE_COUNTS {
        page.line(0, &format!("{title}: {}", status[key].int()));
    }
    let phases = format!(
        "{} Running / {} Waiting / {} Succeeded / {} Failed",
        pods.running, pods.waiting, pods.succeeded, pods.failed
    );
    page.field(0, "Pods Status", &phases);
}

fn write_template(page: &mut Page, template: &Value) {
    let (metadata, spec) = (&template["metadata"], &template["spec"]);
    page.line(0, "Pod Template:");
    page.list(1, "Labels", &labels(&metadata["labels"]));
    if !metadata["annotations"].pairs().is_empty() {
        page.list(1, "Annotations", &annotations(&metadata["annotations"]));
    }
    page.field_unless_empty(1, "Service Account", spec["serviceAccountName"].text());
    container::write_all(page, spec, Owner::Template);
    volume::write_all(page, spec, Owner::Template);
    scheduling::write_topology_spread(page, 1, spec);
    page.field_unless_empty(1, "Priority Class Name", spec["priorityClassName"].text());
    scheduling::write_placement(page, 1, spec);
}
