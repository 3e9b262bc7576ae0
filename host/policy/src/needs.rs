//! The Kubernetes API requests that the host makes for a plugin.

use serde::Serialize;

use crate::{Manifest, Scope, Target};

const NO_IMPOSTOR: &str = "to tell its companions from tenants' pods with the same labels";

#[derive(Clone, Debug, Serialize, PartialEq, Eq)]
pub struct Need {
    pub verb: &'static str,
    /// `plural`, `plural.group` or `plural/subresource`.
    pub resource: String,
    pub reach: Reach,
    pub reason: &'static str,
}

#[derive(Clone, Debug, Serialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    Cluster,
    Target,
    Namespace(String),
}

impl Manifest {
    /// The requests that the plugin itself can make.
    pub fn own_needs(&self) -> Vec<Need> {
        let mut all = Vec::new();
        for read in &self.read {
            let reach = match (&read.namespace, read.scope) {
                (Some(namespace), _) => Reach::Namespace(namespace.to_string()),
                (None, Some(Scope::Target)) => Reach::Target,
                (None, _) => Reach::Cluster,
            };
            let resource = read.resource.as_str();
            let verbs = read.verbs.iter();
            all.extend(verbs.map(|verb| need(verb.as_str(), resource, &reach, "declared")));
        }
        if self.logs.is_some() || !self.companion.is_empty() {
            all.push(need("get", "pods/log", &Reach::Target, "declared"));
        }
        let streams = [
            ("pods/exec", self.command.len() + self.copy.len()),
            ("pods/portforward", self.port.len()),
        ];
        for (resource, _) in streams.into_iter().filter(|(_, entries)| *entries > 0) {
            // A WebSocket starts as a GET; newer API servers check `create` as well.
            let verbs = ["get", "create"];
            all.extend(verbs.map(|verb| need(verb, resource, &Reach::Target, "declared")));
        }
        all
    }

    /// Whether the plugin can ask for logs, commands or ports, which a kubelet answers.
    pub fn reaches_nodes(&self) -> bool {
        let has_logs = self.logs.is_some() || !self.companion.is_empty();
        has_logs || self.enters_pods() || !self.port.is_empty()
    }

    /// What the host reads on the plugin's behalf, once the target is known.
    pub fn host_needs(&self) -> Vec<Need> {
        let has_companions = !self.companion.is_empty();
        let intrusive = self.command.iter().any(|command| command.intrusive);
        let touches_gpu = self.command.iter().any(|command| command.touches_gpu);
        let changing = "to leave GPUs alone during an upgrade or a MIG change";
        let all = [
            (
                self.reaches_nodes(),
                need(
                    "list",
                    "pods",
                    &Reach::Target,
                    "to check requests for logs, ports and commands",
                ),
            ),
            (
                self.enters_pods(),
                need(
                    "list",
                    "nodes",
                    &Reach::Cluster,
                    "to find GPU nodes and sick nodes",
                ),
            ),
            (touches_gpu, need("get", "nodes", &Reach::Cluster, changing)),
            (touches_gpu, need("get", "pods", &Reach::Target, changing)),
            (
                has_companions,
                need("list", "pods", &Reach::Cluster, "to find its companions"),
            ),
            (
                has_companions,
                need("get", "daemonsets.apps", &Reach::Cluster, NO_IMPOSTOR),
            ),
            (
                intrusive,
                need(
                    "list",
                    "pods",
                    &Reach::Cluster,
                    "to find nodes with running GPU pods",
                ),
            ),
        ];
        all.into_iter()
            .filter_map(|(needed, need)| needed.then_some(need))
            .collect()
    }

    /// What the host reads to find the target, unless its namespace is given.
    pub fn search_needs(&self) -> Vec<Need> {
        let resources: &[&str] = match self.target {
            None => &[],
            Some(Target::Pods(_)) => &["pods"],
            Some(Target::GpuOperator) => &[
                "clusterpolicies.nvidia.com",
                "gpuclusters.nvidia.com",
                "nvidiadrivers.nvidia.com",
                "pods",
            ],
        };
        let reason = "to find the target, unless it is given";
        let list = |resource: &&str| need("list", resource, &Reach::Cluster, reason);
        resources.iter().map(list).collect()
    }
}

fn need(verb: &'static str, resource: &str, reach: &Reach, reason: &'static str) -> Need {
    Need {
        verb,
        resource: resource.to_owned(),
        reach: reach.clone(),
        reason,
    }
}
