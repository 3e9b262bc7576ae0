//! Rules on the messages inside objects.
//!
//! The host's search will not do for these: kubectl folds a long message over several lines of
//! YAML, and one file holds the messages of many objects.

use std::collections::BTreeMap;

use super::currency;
use super::rule_match::{Gist, Match};
use crate::catalogue::{RULES, Rule, Source};
use crate::fault::Subject;
use crate::input::{Cluster, Event, Fact};

#[derive(Default)]
struct Matcher {
    found: Vec<Match>,
    /// A fleet says the same thing a thousand times.
    rules_by_text: BTreeMap<String, Vec<usize>>,
}

impl Matcher {
    fn look_at(&mut self, reason: &str, message: &Fact, owner: Owner) {
        // As a description prints it, so that one pattern serves both.
        let text = format!("{reason}  {}", message.text);
        let rules = self.rules_by_text.entry(text).or_insert_with_key(|text| {
            let fits = |rule: &Rule| rule.within.contains(&Source::Events) && rule.matches(text);
            (0..RULES.len()).filter(|&it| fits(&RULES[it])).collect()
        });
        // What a custom resource says of its operands is for the check of state to place.
        let of_resource = matches!(owner.subject, Subject::Resource(_));
        for &rule in rules
            .iter()
            .filter(|&&it| !(of_resource && RULES[it].symptom))
        {
            self.found.push(Match {
                node: owner.node.to_owned(),
                container: owner.container.to_owned(),
                gist: Gist::of(&message.text),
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
        if !pod.is_ours() || pod.is_well() != Some(false) {
            continue;
        }
        let of_pod = owner(Subject::Pod(index), true);
        if let Some(message) = &pod.message {
            matcher.look_at("", message, of_pod);
        }
        for state in pod
            .containers
            .iter()
            .filter(|it| !it.ready && !it.is_done())
        {
            let container = &state.name;
            for run in [&state.now, &state.last] {
                let silent = run.at.says("");
                let message = run.message.as_ref().unwrap_or(&silent);
                matcher.look_at(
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
        for condition in resource.conditions.iter().filter(|it| it.holds) {
            let of_resource = owner(Subject::Resource(index), true);
            matcher.look_at(&condition.reason, &condition.message, of_resource);
        }
    }
    for (node, state) in &cluster.nodes {
        let of_node = Owner {
            node,
            ..owner(Subject::None, true)
        };
        for condition in &state.conditions {
            matcher.look_at(&condition.reason, &condition.message, of_node);
        }
        // A failed MIG change has a check of its own.
        for (key, value) in &state.labels {
            if value.text == "failed" && !key.contains("/mig.") {
                matcher.look_at("", &value.at.says(&format!("{key}=failed")), of_node);
            }
        }
        if let Some(message) = &state.not_ready {
            matcher.look_at("", message, of_node);
        }
    }
    for (index, workload) in cluster.workloads.iter().enumerate() {
        // The check of state knows better why a pod finds no node: the cluster may be just full.
        if let (Some(why), false) = (&workload.waiting, workload.node.is_empty()) {
            let current = !cluster.was_refused_long_ago(workload);
            matcher.look_at("", why, owner(Subject::Workload(index), current));
        }
    }
    for event in cluster.events.iter().filter(|event| event.warning) {
        if let Some(owner) = owner_of_event(cluster, event) {
            matcher.look_at(&event.reason, &event.message, owner);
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
            Subject::Pod(pod.filter(|&pod| cluster.pods[pod].is_ours())?)
        }
        "DaemonSet" => Subject::DaemonSet(cluster.daemon_set_index(&event.name)?),
        "Node" => {
            let node = cluster.nodes.get(&event.name)?;
            let settled = cluster.is_well(&event.name) == Some(true) && node.cordoned.is_none();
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
    let current = currency::of_message(cluster, subject, &text);
    Some(owner(subject, current))
}
