//! Compares with the output of kubectl 1.34.3.
//!
//! Each `recording/NAME.json` holds objects read back from an API server and the time of the
//! recording. The `.txt` files beside it are what `TZ=UTC kubectl describe` printed for them.

mod recording;

use gather_describe::{Events, NodeContainer, NodeContext, NodePod, PodCounts, Role};
use recording::Recording;
use serde_json::{Value, json};

#[track_caller]
fn assert_matches(text: &str, file: &str) {
    let expected = recording::read(file);
    for (index, (ours, kubectls)) in text.lines().zip(expected.lines()).enumerate() {
        assert_eq!(ours, kubectls, "{file}:{}", index + 1);
    }
    assert_eq!(text, expected, "{file}");
}

fn unreadable(lease_error: &str) -> NodeContext<'_> {
    NodeContext {
        lease: Err(lease_error),
        pods: None,
        events: None,
    }
}

#[test]
fn pod_specs() {
    assert_matches(&Recording::load("specs").describe("Pod"), "specs.pods.txt");
}

#[test]
fn pod_states() {
    assert_matches(
        &Recording::load("states").describe("Pod"),
        "states.pods.txt",
    );
}

/// kubectl's sort shuffles the events of one second. This puts them back in the API server's order
/// and moves no other line. Each event of the recording has a reason of its own.
fn with_ties_in_listed_order(kubectls: &str, recording: &Recording) -> String {
    let mut pod = "";
    let mut lines = Vec::new();
    for line in kubectls.split_inclusive('\n') {
        pod = line.strip_prefix("Name:").map_or(pod, str::trim);
        let reason = line.split_whitespace().next();
        let event = recording.of_kind("Event").enumerate().find(|(_, event)| {
            event["involvedObject"]["name"] == pod && event["reason"].as_str() == reason
        });
        let second = event.and_then(|(_, event)| event["lastTimestamp"].as_str());
        lines.push((second, event.map(|(position, _)| position), line));
    }
    for tied in lines.chunk_by_mut(|a, b| a.0.is_some() && a.0 == b.0) {
        tied.sort();
    }
    lines.into_iter().map(|(_, _, line)| line).collect()
}

#[test]
fn events_are_in_kubectls_order_except_within_one_second() {
    let recording = Recording::load("ties");
    let expected = with_ties_in_listed_order(&recording::read("ties.pods.txt"), &recording);
    assert_eq!(recording.describe("Pod"), expected);
}

#[test]
fn daemon_sets() {
    let text = Recording::load("daemon_sets").describe("DaemonSet");
    assert_matches(&text, "daemon_sets.daemonsets.txt");
}

#[test]
fn nodes() {
    assert_matches(
        &Recording::load("nodes").describe("Node"),
        "nodes.nodes.txt",
    );
}

#[test]
fn a_node_for_someone_who_may_read_nothing_else() {
    let recording = Recording::load("nodes");
    let node = recording.of_kind("Node").next().unwrap();
    let context = unreadable(
        "leases.coordination.k8s.io \"bare\" is forbidden: User \"visitor\" cannot get resource \
         \"leases\" in API group \"coordination.k8s.io\" in the namespace \"kube-node-lease\"",
    );
    let text = gather_describe::node(node, &context, recording.now);
    assert_matches(&text, "nodes.forbidden.txt");
}

#[test]
fn pod_level_and_resized_requests_count() {
    let amounts = |pairs: &[(&str, &str)]| -> Vec<_> {
        pairs
            .iter()
            .map(|&(name, amount)| (name.into(), amount.into()))
            .collect()
    };
    let pod = NodePod {
        containers: vec![NodeContainer {
            role: Role::App,
            requests: amounts(&[("cpu", "1"), ("memory", "2Gi"), ("memory", "1Gi")]),
            limits: Vec::new(),
        }],
        pod_requests: amounts(&[("cpu", "3")]),
        pod_limits: amounts(&[("cpu", "4")]),
        ..NodePod::default()
    };
    let context = NodeContext {
        pods: Some(&[pod]),
        ..unreadable("")
    };
    let node = json!({"status": {"allocatable": {"cpu": "4", "memory": "8Gi"}}});
    let text = gather_describe::node(&node, &context, 0);
    assert!(
        text.contains("  cpu                3 (75%)    4 (100%)\n"),
        "{text}"
    );
    assert!(
        text.contains("  memory             2Gi (25%)  0 (0%)\n"),
        "{text}"
    );
}

/// Replaces everything at `depth` below `value`.
fn spoil(value: &mut Value, depth: usize, with: &Value) {
    match (depth, value) {
        (0, value) => value.clone_from(with),
        (_, Value::Array(items)) => items.iter_mut().for_each(|v| spoil(v, depth - 1, with)),
        (_, Value::Object(map)) => map.values_mut().for_each(|v| spoil(v, depth - 1, with)),
        _ => {}
    }
}

#[test]
fn values_of_the_wrong_type_still_give_a_description() {
    let junk = json!([null, i64::MIN, 1e300, "é\t\u{c}9e99", [[]], {"": {}}]);
    let objects =
        ["specs", "states", "daemon_sets", "nodes"].map(|name| Recording::load(name).objects);
    for object in objects.iter().flatten() {
        for (depth, with) in
            (0..9).flat_map(|d| junk.as_array().unwrap().iter().map(move |j| (d, j)))
        {
            let mut spoiled = object.clone();
            spoil(&mut spoiled, depth, with);
            let mut events = Events::default();
            events.add(&spoiled);
            let text = match object["kind"].as_str() {
                Some("Pod") => gather_describe::pod(&spoiled, None, i64::MIN),
                Some("DaemonSet") => {
                    gather_describe::daemon_set(&spoiled, PodCounts::default(), None, 0)
                }
                _ => {
                    let context = NodeContext {
                        lease: Ok(&spoiled),
                        pods: Some(&[]),
                        events: Some(&events),
                    };
                    gather_describe::node(&spoiled, &context, i64::MAX)
                }
            };
            assert!(
                text.starts_with("Name:") && text.contains("\nEvents:"),
                "{text}"
            );
        }
    }
}
