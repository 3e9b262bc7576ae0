//! Separates causes from symptoms. Each fault gets at most one parent that explains it, and the end
//! of that chain is its root cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::fault::{Fault, Role, Severity, Subject};
use crate::input::Cluster;
use crate::layer::Layer;

/// Returns the index of each fault's root cause, which may be the fault itself.
pub(crate) fn roots(cluster: &Cluster, faults: &[Fault]) -> Vec<usize> {
    let mut links = Links::new(cluster, faults);
    // Faults that summarise others are linked last, when the roots of the others are known.
    for summaries in [false, true] {
        for (index, fault) in faults.iter().enumerate() {
            if is_summary(fault) == summaries
                && let Some(parent) = links.parent(index)
            {
                links.parents[index] = parent;
            }
        }
    }
    (0..faults.len()).map(|index| links.root(index)).collect()
}

fn is_summary(fault: &Fault) -> bool {
    use Role::*;
    matches!(
        fault.role,
        MissingPods | Summary(_) | NoFreeGpu | FollowsAnywhere(_)
    )
}

struct Links<'a> {
    cluster: &'a Cluster,
    faults: &'a [Fault],
    parents: Vec<usize>,
    by_node: BTreeMap<&'a str, Vec<usize>>,
    by_subject: BTreeMap<Subject, Vec<usize>>,
    /// One fault of each kind, which keeps a search of the whole cluster short.
    samples: Vec<usize>,
}

impl<'a> Links<'a> {
    fn new(cluster: &'a Cluster, faults: &'a [Fault]) -> Self {
        let mut links = Self {
            cluster,
            faults,
            parents: (0..faults.len()).collect(),
            by_node: BTreeMap::new(),
            by_subject: BTreeMap::new(),
            samples: Vec::new(),
        };
        let mut seen = BTreeSet::new();
        for (index, fault) in faults.iter().enumerate().filter(|(_, it)| !it.past) {
            if !fault.node.is_empty() {
                links.by_node.entry(&fault.node).or_default().push(index);
            }
            if fault.subject != Subject::None {
                links
                    .by_subject
                    .entry(fault.subject)
                    .or_default()
                    .push(index);
            }
            let (layer, has_no_node) = (fault.layer as u8, fault.node.is_empty());
            let owner = links.daemon_set_of(fault).unwrap_or_default();
            if seen.insert(format!(
                "{} {} {layer} {has_no_node} {owner}",
                fault.id, fault.title
            )) {
                links.samples.push(index);
            }
        }
        links
    }

    fn root(&self, mut index: usize) -> usize {
        while self.parents[index] != index {
            index = self.parents[index];
        }
        index
    }

    fn parent(&self, index: usize) -> Option<usize> {
        let fault = &self.faults[index];
        let on_node = match self.by_node.get(fault.node.as_str()) {
            Some(on_node) => on_node,
            // The bundle does not say where this pod runs, so it may be on any node.
            None if fault.node.is_empty() => &self.samples,
            None => return None,
        };
        let of_subject = self.by_subject.get(&fault.subject).unwrap_or(on_node);
        let best = |among: &[usize], fits: &dyn Fn(&Fault) -> bool| self.best(index, among, fits);
        let anywhere = |fits: &dyn Fn(&Fault) -> bool| best(&self.samples, fits);
        let own = || best(of_subject, &|it| explains_same_object(it, fault));
        let upstream = || best(on_node, &|it| is_upstream(it, fault));
        match fault.role {
            Role::Cause => None,
            Role::OwnFailure => own(),
            Role::Crash => own().or_else(upstream),
            Role::Wait => own()
                .or_else(upstream)
                .or_else(|| anywhere(&|it| self.stops_all_nodes(it) && is_upstream(it, fault))),
            Role::FollowsOnNode(ids) => best(on_node, &|it| ids.contains(&it.id.as_str())),
            Role::FollowsAnywhere(ids) => anywhere(&|it| ids.contains(&it.id.as_str())),
            Role::RepeatsXid => best(on_node, &|it| is_xid(it) && it.severity >= fault.severity),
            Role::MissingPods => own().or_else(|| self.pod_of_daemon_set(index)),
            Role::Summary(layer) => anywhere(&|it| match layer {
                Some(_) => it.breaks == layer,
                None => {
                    it.breaks.is_some() && !matches!(it.layer, Layer::Hardware | Layer::Workload)
                }
            }),
            Role::NoFreeGpu => anywhere(&|it| {
                let blocks_workloads = |layer: Layer| layer.can_break(Layer::Workload);
                it.breaks.is_some_and(blocks_workloads) || it.id == "nfd-labels-missing"
            }),
        }
    }

    /// Picks a parent among the faults that fit. It prefers the one whose broken layer is closest,
    /// then the one with the most severe root, then the one with the most upstream root.
    fn best(&self, index: usize, among: &[usize], fits: &dyn Fn(&Fault) -> bool) -> Option<usize> {
        let summary = is_summary(&self.faults[index]);
        let fitting = among.iter().copied();
        let fitting = fitting.filter(|&it| fits(&self.faults[it]) && self.root(it) != index);
        fitting.min_by_key(|&it| {
            let (parent, root) = (&self.faults[it], &self.faults[self.root(it)]);
            let nearness = parent.breaks.filter(|_| !summary);
            (
                Reverse(nearness),
                Reverse(root.severity),
                root.layer,
                rank(parent),
            )
        })
    }

    fn stops_all_nodes(&self, fault: &Fault) -> bool {
        match fault.subject {
            Subject::DaemonSet(_) | Subject::Resource(_) => true,
            // The pod is known only from a log, which names no node.
            Subject::Pod(pod) => self.cluster.pods[pod].node.is_empty(),
            Subject::None => fault.node.is_empty(),
            Subject::Workload(_) => false,
        }
    }

    fn pod_of_daemon_set(&self, index: usize) -> Option<usize> {
        let fault = &self.faults[index];
        // A failing pod does not explain why other pods were never created.
        let owner = self.daemon_set_of(fault).filter(|_| fault.breaks.is_none());
        let is_its_pod = |it: &Fault| {
            let is_down = matches!(it.subject, Subject::Pod(_)) && it.breaks.is_some();
            is_down && owner.is_some() && self.daemon_set_of(it) == owner
        };
        self.best(index, &self.samples, &is_its_pod)
    }

    fn daemon_set_of(&self, fault: &Fault) -> Option<&'a str> {
        match fault.subject {
            Subject::DaemonSet(index) => Some(&self.cluster.daemon_sets[index].name),
            Subject::Pod(index) => {
                let pod = &self.cluster.pods[index];
                let by_name = pod.name.rsplit_once('-').map(|(owner, _)| owner);
                Some(pod.owner.as_str())
                    .filter(|it| !it.is_empty())
                    .or(by_name)
            }
            _ => None,
        }
    }
}

fn is_xid(fault: &Fault) -> bool {
    fault.title.starts_with("Xid ") || fault.title.starts_with("SXid ")
}

/// Orders the faults of one layer, the most informative first: a container's own messages, then its
/// status, then what other objects report about it.
fn rank(fault: &Fault) -> u8 {
    match (fault.role, fault.known) {
        (Role::Crash, true) => 2,
        (Role::Wait, true) if !fault.container.is_empty() => 2,
        (Role::Crash, false) => 3,
        (Role::Wait, true) if fault.subject != Subject::None => 4,
        (Role::Wait, false) if fault.subject == Subject::None => 5,
        (Role::Wait, false) => 6,
        (Role::Wait, true) => 7,
        (_, true) => 0,
        (_, false) => 1,
    }
}

fn explains_same_object(cause: &Fault, fault: &Fault) -> bool {
    let same_object = match fault.subject {
        Subject::None => cause.evidence[0] == fault.evidence[0],
        subject => cause.subject == subject,
    };
    let containers = [&cause.container, &fault.container];
    let same_container =
        containers[0] == containers[1] || containers.iter().any(|it| it.is_empty());
    let severe_enough = match fault.role {
        // A warning in the log does not explain why an essential container died.
        Role::Crash => cause.severity >= fault.severity || rank(cause) == 2,
        _ => cause.severity >= Severity::Warning,
    };
    let says_more = match fault.role {
        Role::MissingPods => cause.known,
        // Failed pulls and OOM kills show in an object's status, never in its log.
        Role::OwnFailure => rank(cause) == 0 && !cause.evidence[0].path.ends_with(".log"),
        _ => rank(cause) < rank(fault),
    };
    same_object && says_more && severe_enough && (same_container || fault.role == Role::Wait)
}

fn is_upstream(cause: &Fault, fault: &Fault) -> bool {
    let Some(broken) = cause.breaks else {
        return false;
    };
    if fault.role == Role::Crash {
        // The validator fails when the pod that it starts for a check does.
        let same_check = broken == Layer::Validator && fault.layer == broken;
        let is_before = cause.role != Role::Crash || cause.layer < fault.layer || !fault.known;
        return (broken.can_break(fault.layer) && is_before)
            || (same_check && rank(cause) < rank(fault));
    }
    let is_peer = broken == fault.layer || cause.layer == fault.layer;
    // A fault that only reports missing GPUs does not block any operand.
    let is_effect = cause.layer == Layer::Workload && fault.layer != Layer::Workload;
    let from_peer = is_peer && rank(cause) < rank(fault) && fault.layer != Layer::Monitoring;
    !is_effect && (broken.can_block(fault.layer) || from_peer)
}
