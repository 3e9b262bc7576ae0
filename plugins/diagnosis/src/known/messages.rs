//! Applies the rules to the messages inside objects.
//!
//! The host's line search cannot do this. kubectl folds a long message over several lines of YAML,
//! and one file holds the messages of many objects.

use std::collections::BTreeMap;

use super::rule_match::{Match, Topic};
use super::still_current;
use crate::catalogue::{RULES, Rule, Source};
use crate::fault::Subject;
use crate::input::{Cluster, Event, Fact};

#[derive(Default)]
struct Matcher {
    found: Vec<Match>,
    /// Caches the matching rules, because a large cluster repeats a message a thousand times.
    rules_by_text: BTreeMap<String, Vec<usize>>,
}

impl Matcher {
    fn check_message(&mut self, reason: &str, message: &Fact, owner: Owner) {
        // The text has the form of a row in a description, so one pattern matches both.
        let text = format!("{reason}  {}", message.text);
        let rules = self.rules_by_text.entry(text).or_insert_with_key(|text| {
            let fits = |rule: &Rule| rule.within.contains(&Source::Events) && rule.matches(text);
            (0..RULES.len()).filter(|&it| fits(&RULES[it])).collect()
        });
        // When a custom resource reports on its operands, `state::controllers` handles it.
        let of_resource = matches!(owner.subject, Subject::Resource(_));
        for &rule in rules
            .iter()
            .filter(|&&it| !(of_resource && RULES[it].symptom))
        {
            self.found.push(Match {
                node: owner.node.to_owned(),
                container: owner.container.to_owned(),
                topic: Topic::of(&message.text),
                ..Match::new(
                    &RULES[rule],
                    message.at.clone(),
                    owner.subject,
                    owner.current,
                )
            });
        }
    }
}

/// The object that a message belongs to, and whether the message is still current.
#[derive(Clone, Copy)]
struct Owner<'a> {
    subject: Subject,
    node: &'a str,
    container: &'a str,
    current: bool,
}

fn owner(subject: Subject, current: bool) -> Owner<'static> {
    Owner {
        subject,
        node: "",
        container: "",
        current,
    }
}

pub(super) fn matches(cluster: &Cluster) -> Vec<Match> {
    let mut matcher = Matcher::default();
    for (index, pod) in cluster.pods.iter().enumerate() {
        if !pod.is_gpu_related() || pod.is_healthy() != Some(false) {
            continue;
        }
        let of_pod = owner(Subject::Pod(index), true);
        if let Some(message) = &pod.message {
            matcher.check_message("", message, of_pod);
        }
        for state in pod
            .containers
            .iter()
            .filter(|it| !it.ready && !it.is_done())
        {
            let container = &state.name;
            for run in [&state.now, &state.last] {
                let silent = run.at.with_text("");
                let message = run.message.as_ref().unwrap_or(&silent);
                matcher.check_message(
                    &run.reason,
                    message,
                    Owner {
                        container,
                        ..of_pod
                    },
                );
            }
        }
    }
    for (index, resource) in cluster.resources.iter().enumerate() {
        for condition in resource.conditions.iter().filter(|it| it.is_true) {
            let of_resource = owner(Subject::Resource(index), true);
            matcher.check_message(&condition.reason, &condition.message, of_resource);
        }
    }
    for (node, state) in &cluster.nodes {
        let of_node = Owner {
            node,
            ..owner(Subject::None, true)
        };
        for condition in &state.conditions {
            matcher.check_message(&condition.reason, &condition.message, of_node);
        }
        // A failed MIG change has a check of its own.
        for (key, value) in &state.labels {
            if value.text == "failed" && !key.contains("/mig.") {
                matcher.check_message("", &value.at.with_text(&format!("{key}=failed")), of_node);
            }
        }
        if let Some(message) = &state.not_ready {
            matcher.check_message("", message, of_node);
        }
    }
    for (index, workload) in cluster.workloads.iter().enumerate() {
        // `state::workloads` handles pods without a node, as the cluster may just be full.
        if let (Some(why), false) = (&workload.waiting, workload.node.is_empty()) {
            let current = !cluster.was_refused_long_ago(workload);
            matcher.check_message("", why, owner(Subject::Workload(index), current));
        }
    }
    for event in cluster.events.iter().filter(|event| event.warning) {
        if let Some(owner) = owner_of_event(cluster, event) {
            matcher.check_message(&event.reason, &event.message, owner);
        }
    }
    matcher.found
}

fn owner_of_event<'a>(cluster: &Cluster, event: &'a Event) -> Option<Owner<'a>> {
    let subject = match event.kind.as_str() {
        // The host has searched the descriptions of these two.
        "Pod" | "DaemonSet" if event.message.at.path.ends_with(".descr") => return None,
        "Pod" => {
            let pod = cluster.pod_index(&event.name);
            Subject::Pod(pod.filter(|&pod| cluster.pods[pod].is_gpu_related())?)
        }
        "DaemonSet" => Subject::DaemonSet(cluster.daemon_set_index(&event.name)?),
        "Node" => {
            let node = cluster.nodes.get(&event.name)?;
            let settled = cluster.is_healthy(&event.name) == Some(true) && node.cordoned.is_none();
            return Some(Owner {
                node: &event.name,
                ..owner(Subject::None, !settled)
            });
        }
        "ReplicaSet" => {
            let has_pod = cluster.pods.iter().any(|pod| pod.owner == event.name);
            return Some(owner(Subject::None, !has_pod));
        }
        _ => return Some(owner(Subject::None, false)),
    };
    let text = format!("{} {}", event.reason, event.message.text);
    let current = still_current::of_message(cluster, subject, &text);
    Some(owner(subject, current))
}
