//! Turns faults into findings. Equal faults are grouped, and symptoms go under their cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use gather_sdk::analysis::bundle;
use gather_sdk::analysis::findings::Finding;

use crate::fault::{Fault, Role, Severity, Subject};
use crate::input::{Cluster, Location, Phase};
use crate::state::holders;

const MOST_EVIDENCE: usize = 16;
const MOST_DETAILS: usize = 3;
const LAST_LINES: u32 = 6;

/// The faults of one finding, and its symptoms in the same form.
#[derive(Default)]
struct Group<'a> {
    faults: Vec<&'a Fault>,
    symptoms: Groups<'a>,
}

#[derive(Default)]
struct Groups<'a>(BTreeMap<String, Group<'a>>);

impl<'a> Groups<'a> {
    fn of(&mut self, fault: &Fault) -> &mut Group<'a> {
        let key = format!("{} {} {}", fault.id, fault.title, fault.past);
        self.0.entry(key).or_default()
    }

    /// Lists upstream groups first. The host then sorts the findings by severity.
    fn in_order(&self) -> impl Iterator<Item = &Group<'a>> {
        let mut ordered = BTreeMap::new();
        for (index, group) in self.0.values().enumerate() {
            let first = group.faults[0];
            let explains = Reverse(!group.symptoms.0.is_empty());
            ordered.insert((first.past, explains, first.layer, index), group);
        }
        ordered.into_values()
    }
}

pub(crate) fn findings(cluster: &Cluster, faults: &[Fault], roots: &[usize]) {
    let key = |fault: &Fault| format!("{} {}", fault.id, fault.node);
    let mut current = BTreeSet::new();
    for fault in faults.iter().filter(|fault| !fault.past) {
        current.insert(key(fault));
    }
    let mut groups = Groups::default();
    for (fault, &root) in faults.iter().zip(roots) {
        if fault.past && current.contains(&key(fault)) {
            continue;
        }
        let root = &faults[root];
        let group = groups.of(root);
        match (&fault.id, &fault.title) == (&root.id, &root.title) {
            true => group.faults.push(fault),
            false => group.symptoms.of(fault).faults.push(fault),
        }
    }
    for group in groups.in_order() {
        let finding = group.finding(cluster, true);
        for symptom in group.symptoms.in_order() {
            finding.symptom(symptom.finding(cluster, false));
        }
        Finding::report(finding);
    }
}

impl<'a> Group<'a> {
    fn finding(&self, cluster: &Cluster, is_root: bool) -> Finding {
        let first = self.faults[0];
        let severity = match self.severity() {
            Severity::Critical => "critical",
            Severity::Warning => "warning",
            Severity::Info => "info",
        };
        let title = match first.past {
            true => format!("Earlier: {}", first.title),
            false => first.title.clone(),
        };
        let finding = Finding::new(&first.id, severity, &title);
        finding.fix(first.template.fix);
        first
            .template
            .sources
            .iter()
            .for_each(|it| finding.source(it));
        for node in self.nodes() {
            finding.node(node);
        }

        let (mut cause, mut evidence) = (vec![first.template.cause.to_owned()], self.evidence());
        if first.past {
            cause.push("It is over: it was followed by a success, a restart or a reboot.".into());
        } else if is_root && first.role == Role::Crash && !first.known {
            cause.push("No known failure explains it.".into());
        }
        cause.extend(self.details());
        let without_lines = evidence.len();
        let show_last_lines = self.faults.iter().filter(|fault| fault.show_last_lines);
        for fault in show_last_lines.take(if is_root { 2 } else { 1 }) {
            evidence.extend(last_lines(cluster, fault));
        }
        if first.show_last_lines && first.role != Role::Wait && evidence.len() == without_lines {
            cause.push("The bundle has no output of that run.".into());
        }
        if is_root {
            let blocked = self.with_symptoms().filter(|fault| fault.show_holders);
            let nodes = distinct(blocked.map(|fault| fault.node.as_str()), MOST_DETAILS);
            for (sentence, locations) in nodes.iter().filter_map(|it| holders::of(cluster, it)) {
                cause.push(sentence);
                evidence.extend(locations.into_iter().take(MOST_DETAILS));
            }
        }
        finding.cause(&cause.join(" "));
        for Location {
            path,
            line,
            pointer,
        } in &evidence
        {
            match pointer.is_empty() {
                true => finding.evidence(path, *line),
                false => finding.field_evidence(path, *line, pointer),
            }
        }
        finding
    }

    fn with_symptoms(&self) -> impl Iterator<Item = &'a Fault> {
        let symptoms = self.symptoms.0.values().flat_map(|group| &group.faults);
        self.faults.iter().chain(symptoms).copied()
    }

    /// A cause becomes critical if a symptom is, such as a dead pod or a broken GPU. Otherwise a
    /// mild cause would hide it.
    fn severity(&self) -> Severity {
        let own = self.faults.iter().map(|fault| fault.severity);
        let of_symptoms = self.with_symptoms().filter(|fault| match fault.role {
            Role::Wait => !fault.known && matches!(fault.subject, Subject::Pod(_)),
            _ => true,
        });
        let of_symptoms = of_symptoms.map(|fault| fault.severity);
        let highest = own
            .chain(of_symptoms.filter(|&it| it == Severity::Critical))
            .max();
        highest.unwrap_or(Severity::Info)
    }

    /// A cause that has no node of its own takes those of its symptoms.
    fn nodes(&self) -> Vec<&'a str> {
        let has_node = |fault: &&Fault| !fault.node.is_empty();
        let mut faults = Vec::from_iter(self.faults.iter().copied().filter(has_node));
        if faults.is_empty() {
            faults.extend(self.with_symptoms().filter(has_node));
        }
        faults.iter().map(|fault| fault.node.as_str()).collect()
    }

    fn details(&self) -> Vec<String> {
        let details = self.faults.iter().map(|fault| fault.detail.as_str());
        let sentence = |detail: &str| {
            let detail = detail[..detail.floor_char_boundary(400)].trim();
            match detail.starts_with(char::is_uppercase) && detail.ends_with('.') {
                true => detail.to_owned(),
                false => format!("Reported: {}.", detail.trim_end_matches('.')),
            }
        };
        distinct(details, MOST_DETAILS)
            .into_iter()
            .map(sentence)
            .collect()
    }

    /// Takes an equal share of evidence from each node, up to [`MOST_EVIDENCE`] lines in all.
    fn evidence(&self) -> Vec<Location> {
        let nodes = self.faults.iter().map(|fault| fault.node.as_str());
        let share = MOST_EVIDENCE / distinct(nodes, MOST_EVIDENCE).len().max(1);
        let (mut evidence, mut taken) = (Vec::new(), BTreeMap::<&str, usize>::new());
        for fault in &self.faults {
            let taken = taken.entry(&fault.node).or_default();
            for location in &fault.evidence {
                if *taken < share && evidence.len() < MOST_EVIDENCE && !evidence.contains(location)
                {
                    *taken += 1;
                    evidence.push(location.clone());
                }
            }
        }
        evidence
    }
}

/// Returns the first `most` distinct texts that are not empty.
fn distinct<'a>(texts: impl Iterator<Item = &'a str>, most: usize) -> Vec<&'a str> {
    let mut found = Vec::new();
    for text in texts {
        if found.len() < most && !text.is_empty() && !found.contains(&text) {
            found.push(text);
        }
    }
    found
}

/// Finds the last log lines of the run that failed. If the container is running again, that is the
/// previous run.
fn last_lines(cluster: &Cluster, fault: &Fault) -> Vec<Location> {
    let Subject::Pod(pod) = fault.subject else {
        return Vec::new();
    };
    let pod = &cluster.pods[pod];
    let container = pod.containers.iter().find(|it| it.name == fault.container);
    let running = container.is_some_and(|it| it.now.phase == Phase::Running);
    let logs = match running && fault.role != Role::Wait {
        true => [&pod.previous_log, &None],
        false => [&pod.log, &pod.previous_log],
    };
    let prefix = format!("[pod/{}/{}] ", pod.name, fault.container);
    for path in logs.into_iter().flatten() {
        let tail = |prefix: &str| bundle::last_lines(path, prefix, LAST_LINES).unwrap_or_default();
        let mut lines = tail(&prefix);
        if lines.is_empty() {
            lines = tail("");
            lines.retain(|line| fault.container.is_empty() || !line.text.starts_with("[pod/"));
        }
        if !lines.is_empty() {
            return lines
                .iter()
                .map(|it| Location::new(path, it.number))
                .collect();
        }
    }
    Vec::new()
}
