//! What decides where a pod may run: node selectors, tolerations, spread and taints.

use gather_kube::{Json, LabelSelector};
use serde_json::Value;

use crate::metadata::labels;
use crate::page::{Page, or_none};
use crate::sort::sorted_by;

pub(crate) fn write_placement(page: &mut Page, depth: usize, pod_spec: &Value) {
    page.list(depth, "Node-Selectors", &labels(&pod_spec["nodeSelector"]));
    let tolerations = sorted_by(pod_spec["tolerations"].items(), &["key"]);
    let tolerations: Vec<_> = tolerations.into_iter().map(toleration).collect();
    page.list(depth, "Tolerations", &tolerations);
}

pub(crate) fn write_topology_spread(page: &mut Page, depth: usize, pod_spec: &Value) {
    let constraints = pod_spec["topologySpreadConstraints"].items();
    if constraints.is_empty() {
        return;
    }
    let constraints = sorted_by(constraints, &["topologyKey"]);
    let constraints: Vec<_> = constraints.into_iter().map(spread_constraint).collect();
    page.list(depth, "Topology Spread Constraints", &constraints);
}

pub(crate) fn write_taints(page: &mut Page, node_spec: &Value) {
    let taints = sorted_by(node_spec["taints"].items(), &["effect", "key"]);
    let taints: Vec<_> = taints.into_iter().map(key_value_effect).collect();
    page.list(0, "Taints", &taints);
}

/// Formats `key=value:effect`, without the parts that are empty.
fn key_value_effect(taint: &Value) -> String {
    let mut text = taint["key"].text().to_owned();
    for (separator, part) in [("=", taint["value"].text()), (":", taint["effect"].text())] {
        if !part.is_empty() {
            text.extend([separator, part]);
        }
    }
    text
}

fn toleration(toleration: &Value) -> String {
    let mut text = key_value_effect(toleration);
    if toleration["operator"] == "Exists" && toleration["value"].text().is_empty() {
        text += if text.is_empty() { "" } else { " " };
        text += "op=Exists";
    }
    if let Some(seconds) = toleration["tolerationSeconds"].as_i64() {
        text += &format!(" for {seconds}s");
    }
    text
}

fn spread_constraint(constraint: &Value) -> String {
    let mut text = format!(
        "{}:{} when max skew {} is exceeded",
        constraint["topologyKey"].text(),
        constraint["whenUnsatisfiable"].text(),
        constraint["maxSkew"].int(),
    );
    if let Some(selector) = constraint["labelSelector"].present() {
        text += " for selector ";
        text += or_none(&LabelSelector::from_json(selector).to_string());
    }
    text
}
