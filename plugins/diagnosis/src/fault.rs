//! A fault is one problem in one place. Faults with the same id and title become one finding.

use crate::input::Location;
use crate::layer::Layer;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    Info,
    Warning,
    Critical,
}

/// The fixed text and the default severity of a rule or a check.
pub(crate) struct Template {
    pub(crate) id: &'static str,
    pub(crate) severity: Severity,
    pub(crate) title: &'static str,
    pub(crate) cause: &'static str,
    pub(crate) fix: &'static str,
    pub(crate) sources: &'static [&'static str],
}

/// Decides which other faults can explain a fault, and so make it their symptom.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// No other fault explains it.
    Cause,
    /// Only a known failure of the same object explains it. A wrong image name, for example, has no
    /// upstream cause.
    OwnFailure,
    /// A known failure of the same object explains it, or a broken upstream layer on its node.
    Crash,
    /// What explains a `Crash` explains it, and so does a fault in its own layer or one that stops
    /// a layer on all nodes.
    Wait,
    /// A fault on its node with one of these ids explains it.
    FollowsOnNode(&'static [&'static str]),
    /// A fault on any node with one of these ids explains it.
    FollowsAnywhere(&'static [&'static str]),
    /// An Xid on its node explains it, if that Xid is at least as severe.
    RepeatsXid,
    /// A fault that stops a pod of its DaemonSet explains it.
    MissingPods,
    /// A fault that stops an operand of this layer explains it. `None` stands for any layer.
    Summary(Option<Layer>),
    /// A fault that takes GPUs out of service explains it.
    NoFreeGpu,
}

/// The object that a fault is about, as an index into one of the cluster's lists.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    None,
    Pod(usize),
    DaemonSet(usize),
    Resource(usize),
    Workload(usize),
}

#[derive(Clone)]
pub(crate) struct Fault {
    pub(crate) template: &'static Template,
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) severity: Severity,
    /// A sentence about this occurrence, which is appended to the template's cause.
    pub(crate) detail: String,
    /// The layer in which the fault shows.
    pub(crate) layer: Layer,
    /// The layer that the fault puts out of service.
    pub(crate) breaks: Option<Layer>,
    pub(crate) role: Role,
    /// Whether a rule of the catalogue found the fault, rather than a check of state.
    pub(crate) known: bool,
    /// Whether later evidence shows that the fault is over.
    pub(crate) past: bool,
    /// The name is empty if the fault is cluster-wide or its node is unknown.
    pub(crate) node: String,
    pub(crate) subject: Subject,
    pub(crate) container: String,
    pub(crate) evidence: Vec<Location>,
    /// Whether the container's last log lines are added as evidence.
    pub(crate) show_last_lines: bool,
    /// Whether the finding lists the processes and pods that hold the node's GPUs.
    pub(crate) show_holders: bool,
}

impl Fault {
    pub(crate) fn new(template: &'static Template, layer: Layer, evidence: &Location) -> Self {
        Self {
            template,
            id: template.id.to_owned(),
            title: template.title.to_owned(),
            severity: template.severity,
            detail: String::new(),
            layer,
            breaks: None,
            role: Role::Cause,
            known: false,
            past: false,
            node: String::new(),
            subject: Subject::None,
            container: String::new(),
            evidence: vec![evidence.clone()],
            show_last_lines: false,
            show_holders: false,
        }
    }

    pub(crate) fn on(mut self, node: &str) -> Self {
        node.clone_into(&mut self.node);
        self
    }

    pub(crate) fn of(mut self, subject: Subject) -> Self {
        self.subject = subject;
        self
    }

    /// Fills the title's next `{}`.
    pub(crate) fn fill_title(mut self, name: &str) -> Self {
        self.title = self.title.replacen("{}", name, 1);
        self
    }

    pub(crate) fn detail(mut self, detail: impl Into<String>) -> Self {
        self.detail = detail.into();
        self
    }

    pub(crate) fn severity(mut self, severity: Severity) -> Self {
        self.severity = severity;
        self
    }

    pub(crate) fn role(mut self, role: Role) -> Self {
        self.role = role;
        self
    }

    pub(crate) fn breaking(mut self, layer: Layer) -> Self {
        self.breaks = Some(layer);
        self
    }

    /// Marks the fault as over. It is then neither a cause nor a symptom of other faults.
    pub(crate) fn into_past(mut self) -> Self {
        (self.past, self.severity) = (true, Severity::Info);
        (self.role, self.breaks) = (Role::Cause, None);
        self
    }
}

/// Lists the first five names, as in `a, b, c, d, e and 4 more`.
pub(crate) fn short_list(names: &[&str]) -> String {
    const SHOWN: usize = 5;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("{} and {} more", shown.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}
