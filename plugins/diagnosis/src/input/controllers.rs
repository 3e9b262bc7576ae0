//! DaemonSets and the operator's custom resources.

use super::files::Files;
use super::read::{Fact, Field, Location, each_object, each_row};
use crate::layer::Operand;

pub(crate) struct DaemonSet {
    pub(crate) name: String,
    pub(crate) operand: &'static Operand,
    pub(crate) desired: i64,
    /// How many pods exist.
    pub(crate) current: i64,
    pub(crate) ready: i64,
    pub(crate) at: Location,
}

pub(crate) struct Resource {
    pub(crate) kind: &'static str,
    pub(crate) name: String,
    pub(crate) state: Option<Fact>,
    pub(crate) conditions: Vec<Condition>,
    /// The `nodeSelector` of an NVIDIADriver. `None` selects all GPU nodes.
    pub(crate) selector: Option<Vec<(String, String)>>,
    /// Whether this is the NVIDIADriver for the nodes that no other one selects.
    pub(crate) is_default: bool,
    /// Whether this is a ClusterPolicy that leaves the driver to NVIDIADrivers.
    pub(crate) delegates_driver: bool,
    pub(crate) deleting: bool,
    /// The first line of the object.
    pub(crate) at: Location,
}

pub(crate) struct Condition {
    pub(crate) kind: String,
    pub(crate) is_true: bool,
    pub(crate) reason: String,
    pub(crate) message: Fact,
}

impl Condition {
    pub(super) fn new(condition: &Field) -> Self {
        let status = || condition.at.field("/status").with_text("");
        Self {
            kind: condition.text("/type").into(),
            is_true: condition.text("/status") == "True",
            reason: condition.text("/reason").into(),
            message: condition.fact("/message").unwrap_or_else(status),
        }
    }
}

impl Resource {
    pub(crate) fn true_condition(&self, kind: &str) -> Option<&Condition> {
        let mut conditions = self.conditions.iter();
        conditions.find(|it| it.is_true && it.kind == kind)
    }

    /// Returns the `Error` condition, unless it only says that pods are not ready yet.
    pub(crate) fn failure(&self) -> Option<&Condition> {
        self.true_condition("Error")
            .filter(|error| !error.reason.ends_with("NotReady"))
    }
}

pub(super) fn daemon_sets(files: &Files) -> Vec<DaemonSet> {
    let mut found = Vec::new();
    let mut add = |name: &str, [desired, current, ready]: [i64; 3], at| {
        let operand = Operand::named(name);
        if operand.is_known() || name.contains("nvidia") {
            found.push(DaemonSet {
                name: name.to_owned(),
                operand,
                desired,
                current,
                ready,
                at,
            });
        }
    };
    if let Some(path) = files.non_empty("gpu_operand_ds.yaml") {
        each_object(path, "/metadata/name /status", &mut |object| {
            let status = object.get("/status");
            let counts = [
                "/desiredNumberScheduled",
                "/currentNumberScheduled",
                "/numberReady",
            ];
            let counts = counts.map(|key| status.number(key));
            let at = status.at.field("/numberReady");
            add(object.text("/metadata/name"), counts, at);
        });
    } else if let Some(path) = files.non_empty("gpu_operand_ds.status") {
        each_row(path, &mut |row| {
            let counts = ["DESIRED", "CURRENT", "READY"];
            let counts = counts.map(|heading| row.cell(heading).parse().unwrap_or_default());
            add(row.cell("NAME"), counts, row.at.clone());
        });
    }
    found
}

pub(super) fn resources(files: &Files) -> Vec<Resource> {
    const KEEP: &str = "/metadata/name /metadata/deletionTimestamp /status /spec/nodeSelector \
                        /spec/default /spec/driver/useNvidiaDriverCRD /spec/driver/enabled";
    let mut found = Vec::new();
    for (kind, path) in [
        ("ClusterPolicy", "cluster_policy.yaml"),
        ("NVIDIADriver", "nvidiadrivers.yaml"),
        ("GPUCluster", "dra/gpuclusters.yaml"),
    ] {
        let Some(path) = files.non_empty(path) else {
            continue;
        };
        each_object(path, KEEP, &mut |object| {
            if object.has("/metadata/name") || object.has("/status") {
                found.push(resource(kind, &object));
            }
        });
    }
    found
}

fn resource(kind: &'static str, object: &Field) -> Resource {
    let selector = object.pairs("/spec/nodeSelector").into_iter();
    let selector = selector.map(|(key, value)| (key.to_owned(), value.text));
    let conditions = object.items("/status/conditions");
    let driver = object.get("/spec/driver");
    let driver_enabled = driver.flag("/enabled") || !driver.has("/enabled");
    Resource {
        kind,
        name: object.text("/metadata/name").into(),
        state: object.fact("/status/state"),
        conditions: conditions.iter().map(Condition::new).collect(),
        selector: object.has("/spec/nodeSelector").then(|| selector.collect()),
        is_default: object.flag("/spec/default"),
        delegates_driver: driver_enabled && driver.flag("/useNvidiaDriverCRD"),
        deleting: object.has("/metadata/deletionTimestamp"),
        at: object.at.clone(),
    }
}
