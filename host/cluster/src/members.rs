//! Decides which objects of a shared namespace belong to the GPU stack.

use std::collections::BTreeSet;

use gather_kube::{Json, object};
use serde_json::Value;

use crate::gpu::{components, operator};

/// A controller ends the names of its pods with this many random characters.
const SUFFIX_LENGTH: usize = 5;
/// It first cuts the rest of the name to this length.
const LONGEST_BASE: usize = 58;

/// The stack's DaemonSets and Deployments in one namespace, and what they use.
#[derive(Default)]
pub(crate) struct Members {
    uids: BTreeSet<String>,
    daemon_sets: BTreeSet<String>,
    deployments: BTreeSet<String>,
    config_maps: BTreeSet<String>,
    has_operator: bool,
}

impl Members {
    /// Adds a DaemonSet or a Deployment.
    pub(crate) fn add(&mut self, workload: &Value) {
        let names = match workload["kind"] == "DaemonSet" {
            true => &mut self.daemon_sets,
            false => &mut self.deployments,
        };
        self.has_operator |= components::is_of_operator(workload);
        names.insert(object::name(workload).to_owned());
        self.uids.insert(workload.at("metadata.uid").text().into());
        add_config_maps(workload.at("spec.template.spec"), &mut self.config_maps);
    }

    /// Labels prove nothing here, because anyone who may create a pod can set them.
    pub(crate) fn include(&self, item: &Value) -> bool {
        let is_member = |it: &Value| self.uids.contains(it["uid"].text());
        let owners = object::owners(item);
        match item["kind"].text() {
            "ConfigMap" => self.config_maps.contains(object::name(item)),
            "Lease" => object::name(item) == operator::LEASE,
            "Event" => self.is_subject(
                item["involvedObject"]
                    .present()
                    .unwrap_or(&item["regarding"]),
            ),
            "Pod" if owners.iter().any(|it| self.is_replica_set(it)) => true,
            "Pod" if owners.iter().any(operator::is_own_resource) => self.has_operator,
            _ => is_member(&item["metadata"]) || owners.iter().any(is_member),
        }
    }

    fn is_replica_set(&self, reference: &Value) -> bool {
        let deployment = reference["name"].text().rsplit_once('-');
        reference["kind"] == "ReplicaSet"
            && deployment.is_some_and(|(name, _)| self.deployments.contains(name))
    }

    /// An event can outlast its pod, so the pod is known only by the form of its name.
    fn is_subject(&self, reference: &Value) -> bool {
        let name = reference["name"].text();
        let base = name.get(..name.len().saturating_sub(SUFFIX_LENGTH));
        let base = base.unwrap_or_default();
        let is_of_daemon_set = |owner: &String| {
            let whole = format!("{owner}-");
            base == whole.get(..LONGEST_BASE).unwrap_or(&whole)
        };
        let deployment = name.rsplitn(3, '-').nth(2).unwrap_or_default();
        match reference["kind"].text() {
            "DaemonSet" => self.daemon_sets.contains(name),
            "Deployment" => self.deployments.contains(name),
            "Pod" => {
                self.daemon_sets.iter().any(is_of_daemon_set)
                    || self.deployments.contains(deployment)
            }
            _ => self.is_replica_set(reference),
        }
    }
}

/// Finds the references to ConfigMaps in a pod's volumes, projections and environment.
fn add_config_maps(part: &Value, names: &mut BTreeSet<String>) {
    for item in part.items() {
        add_config_maps(item, names);
    }
    for (key, value) in part.as_object().into_iter().flatten() {
        match key.as_str() {
            "configMap" | "configMapRef" | "configMapKeyRef" => {
                names.extend(value["name"].as_str().map(String::from));
            }
            _ => add_config_maps(value, names),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn members() -> Members {
        let mut members = Members::default();
        members.add(&json!({
            "kind": "DaemonSet",
            "metadata": {"name": "plugin", "uid": "1"},
            "spec": {"template": {"spec": {
                "volumes": [
                    {"configMap": {"name": "mounted"}},
                    {"projected": {"sources": [{"configMap": {"name": "projected"}}]}},
                ],
                "initContainers": [{"envFrom": [{"configMapRef": {"name": "all"}}]}],
                "containers": [{"env": [{"valueFrom": {"configMapKeyRef": {"name": "one"}}}]}],
            }}},
        }));
        members.add(&json!({"kind": "Deployment", "metadata": {"name": "ctl", "uid": "2"}}));
        members
    }

    #[test]
    fn only_the_config_maps_that_a_member_uses_belong() {
        let has =
            |name| members().include(&json!({"kind": "ConfigMap", "metadata": {"name": name}}));
        assert_eq!(["mounted", "projected", "all", "one"].map(has), [true; 4]);
        assert_eq!(["aws-auth", "plugin"].map(has), [false; 2]);
    }

    #[test]
    fn a_pod_belongs_by_its_owner_and_never_by_its_name() {
        let has = |owner: Value| {
            let metadata = json!({"name": "plugin-abcde", "ownerReferences": [owner]});
            members().include(&json!({"kind": "Pod", "metadata": metadata}))
        };
        assert!(has(
            json!({"kind": "DaemonSet", "name": "plugin", "uid": "1"})
        ));
        assert!(has(json!({"kind": "ReplicaSet", "name": "ctl-5d9c"})));
        assert!(!has(
            json!({"kind": "DaemonSet", "name": "plugin", "uid": "9"})
        ));
        assert!(!has(
            json!({"kind": "ReplicaSet", "name": "ctl-other-5d9c"})
        ));
        assert!(!has(json!({})));
        assert!(!has(
            json!({"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy"})
        ));
    }

    #[test]
    fn events_of_members_and_of_their_former_pods_belong() {
        let has = |(kind, name)| {
            let subject = json!({"kind": kind, "name": name});
            members().include(&json!({"kind": "Event", "involvedObject": subject}))
        };
        let ours = [
            ("DaemonSet", "plugin"),
            ("Pod", "plugin-x2k8q"),
            ("Pod", "ctl-5d9c-x2k8q"),
            ("ReplicaSet", "ctl-5d9c"),
        ];
        let others = [
            ("DaemonSet", "kube-proxy"),
            ("Pod", "plugin-test-x2k8q"),
            ("Pod", "coredns-5d9c-x2k8q"),
            ("Service", "plugin"),
        ];
        assert_eq!((ours.map(has), others.map(has)), ([true; 4], [false; 4]));
    }
}
