//! One match of a rule, and the fault that it becomes.

use super::still_current;
use crate::catalogue::{RULES, Rule};
use crate::fault::{Fault, Role, Severity, Subject};
use crate::input::{Cluster, Kind, Location};
use crate::layer::Layer;
use crate::scan::{Hit, Scan};

/// A rule's match, with the object and the node that it belongs to.
pub(super) struct Match {
    pub(super) rule: &'static Rule,
    pub(super) at: Location,
    pub(super) node: String,
    pub(super) subject: Subject,
    pub(super) container: String,
    pub(super) current: bool,
    pub(super) topic: Topic,
    pub(super) in_log: bool,
}

/// What the matched line is about, whichever rule matched it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Topic {
    /// The line repeats what an Xid reported.
    Xid,
    /// A call to the driver failed, as every call does while the driver or the GPU is broken.
    DriverCall,
    Other,
}

impl Topic {
    pub(super) fn of(line: &str) -> Self {
        const XID: [&str; 3] = ["Xid", "fallen off the bus", "GPU is lost"];
        const CALL: [&str; 5] = ["NVML", "nvml", "nvidia-smi", "hostengine", "(error code"];
        match () {
            _ if XID.iter().any(|word| line.contains(word)) => Self::Xid,
            _ if CALL.iter().any(|word| line.contains(word)) => Self::DriverCall,
            _ => Self::Other,
        }
    }
}

/// This rule matches the operator's report of the conflicts that `state::drivers` finds too. That
/// check also names the nodes, so its faults become the cause.
const CONFLICT_RULE: &str = "nvidiadriver-selectors-overlap";
const CONFLICTS: &[&str] = &["driver-selectors-overlap", "driver-defaults-conflict"];

impl Match {
    pub(super) fn new(rule: &'static Rule, at: Location, subject: Subject, current: bool) -> Self {
        Self {
            rule,
            at,
            node: String::new(),
            subject,
            container: String::new(),
            current,
            topic: Topic::Other,
            in_log: false,
        }
    }

    pub(super) fn of_hit(cluster: &Cluster, scan: &Scan, rule: usize, hit: &Hit) -> Self {
        let file = &cluster.files.0[hit.file];
        let subject = match file.kind {
            Kind::Log | Kind::PodDescription => cluster.pod_index(&file.owner).map(Subject::Pod),
            Kind::DaemonSetDescription => cluster
                .daemon_set_index(&file.owner)
                .map(Subject::DaemonSet),
            _ => None,
        };
        let subject = subject.unwrap_or(Subject::None);
        let current = still_current::of_hit(cluster, scan, rule, hit, subject);
        Self {
            node: file.node.clone(),
            container: hit.container.clone(),
            topic: Topic::of(&hit.text),
            in_log: file.kind == Kind::Log,
            ..Self::new(&RULES[rule], hit.last_location(), subject, current)
        }
    }

    /// Returns the container, object or file within which a specific match replaces a generic one.
    pub(super) fn scope(&self) -> (Subject, String) {
        let part = match self.subject {
            Subject::None => format!("{} {}", self.node, self.at.path),
            _ if self.in_log => format!("log {}", self.container),
            _ => String::new(),
        };
        (self.subject, part)
    }

    pub(super) fn fault(&self, cluster: &Cluster) -> Fault {
        let rule = self.rule;
        let mut fault = Fault::new(&rule.template, rule.layer, &self.at)
            .on(&self.node)
            .of(self.subject);
        fault.known = true;
        fault.container.clone_from(&self.container);
        fault.role = match () {
            _ if rule.symptom => Role::Wait,
            _ if rule.template.id == CONFLICT_RULE => Role::FollowsAnywhere(CONFLICTS),
            _ if self.topic == Topic::Xid => Role::RepeatsXid,
            _ if self.topic == Topic::DriverCall => Role::Crash,
            _ if rule.generic && self.in_log => Role::Crash,
            _ => Role::Cause,
        };
        let critical = rule.template.severity == Severity::Critical;
        fault.breaks = critical.then_some(rule.layer);
        self.apply_subject(cluster, &mut fault);
        match self.current {
            true => fault,
            false => fault.into_past(),
        }
    }

    /// Sets the fault's node and broken layer from its subject. A rule such as a failed pull fits
    /// any pod, so only the pod shows what is out of service.
    fn apply_subject(&self, cluster: &Cluster, fault: &mut Fault) {
        let shows_in = match self.subject {
            Subject::Pod(index) => {
                let pod = &cluster.pods[index];
                // The operator affects all nodes, whichever one it runs on.
                fault.node = match pod.operand.layer {
                    Layer::Operator => String::new(),
                    _ => pod.node.clone(),
                };
                let fits_any_pod = matches!(fault.layer, Layer::Node | Layer::Operator);
                if !pod.operand.is_known() {
                    fault.breaks = fault.breaks.filter(|_| !fits_any_pod);
                    return;
                }
                if fits_any_pod && !pod.operand.is_essential() {
                    fault.severity = fault.severity.min(Severity::Warning);
                }
                pod.operand.layer_of(&self.container)
            }
            Subject::DaemonSet(index) => cluster.daemon_sets[index].operand.layer,
            Subject::Workload(index) => {
                fault.node.clone_from(&cluster.workloads[index].node);
                (fault.layer, fault.breaks) = (Layer::Workload, None);
                // One tenant's pod does not make a cluster's GPUs unusable.
                fault.severity = fault.severity.min(Severity::Warning);
                return;
            }
            Subject::None | Subject::Resource(_) => return,
        };
        let below = |layer: &Layer| {
            matches!(layer, Layer::Hardware | Layer::Driver | Layer::Toolkit) && *layer < shows_in
        };
        let deeper = fault.breaks.filter(|it| !self.rule.symptom && below(it));
        // If the pod is down, `state::containers` marks its layer as broken anyway.
        fault.breaks = deeper.or(fault.breaks.map(|_| shows_in));
        if matches!(fault.role, Role::Wait | Role::Crash) {
            fault.layer = shows_in;
        }
    }
}
