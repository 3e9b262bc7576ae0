//! The least RBAC rules that let a set of plugins run.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{Manifest, Reach};

/// This namespace's UID identifies the cluster, so that a resumed run never mixes two clusters.
const IDENTITY_NAMESPACE: &str = "kube-system";

/// Verbs by resource.
type Verbs = BTreeMap<String, BTreeSet<&'static str>>;

#[derive(Debug, Default)]
pub struct Rights {
    cluster: Verbs,
    namespaces: BTreeMap<String, Verbs>,
    targets: BTreeSet<String>,
}

#[derive(Debug, Serialize, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub api_groups: [String; 1],
    pub resources: [String; 1],
    pub verbs: Vec<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resource_names: Vec<String>,
}

impl Rights {
    /// `target` and `stack` are the namespaces of the manifest's target and of the GPU stack, which
    /// the run must be given too.
    pub fn add(&mut self, manifest: &Manifest, target: Option<&str>, stack: &str) {
        self.targets
            .extend(manifest.needs_stack().then(|| stack.to_owned()));
        self.targets.extend(target.map(String::from));
        for need in manifest
            .own_needs()
            .into_iter()
            .chain(manifest.host_needs())
        {
            let verbs = match (need.reach, target) {
                (Reach::Cluster, _) => &mut self.cluster,
                (Reach::Namespace(name), _) => self.namespaces.entry(name).or_default(),
                (Reach::Target, Some(name)) => self.namespaces.entry(name.into()).or_default(),
                (Reach::Stack, _) => self.namespaces.entry(stack.into()).or_default(),
                (Reach::Target, None) => continue,
            };
            verbs.entry(need.resource).or_default().insert(need.verb);
        }
    }

    /// Adds the right to read the logs of a companion that runs outside its plugin's target.
    pub fn add_companion(&mut self, namespace: &str) {
        self.add_in(namespace, "pods/log", &["get"]);
    }

    /// Adds the rights to find the GPU stack's own objects in a namespace that it shares.
    pub fn add_shared_namespace(&mut self, namespace: &str) {
        self.add_in(namespace, "daemonsets.apps", &["list"]);
        self.add_in(namespace, "deployments.apps", &["list"]);
    }

    /// Adds the rights of `--debug-pods`. The pods are entered like any other of the namespace.
    pub fn add_debug_pods(&mut self, namespace: &str) {
        self.add_in(namespace, "pods", &["create", "delete", "get", "list"]);
        self.cluster
            .entry("nodes".into())
            .or_default()
            .insert("get");
    }

    fn add_in(&mut self, namespace: &str, resource: &str, verbs: &[&'static str]) {
        let resources = self.namespaces.entry(namespace.into()).or_default();
        resources.entry(resource.into()).or_default().extend(verbs);
    }

    pub fn cluster_rules(&self) -> Vec<Rule> {
        let mut rules = rules(&self.cluster, &Verbs::new());
        if !allows(&self.cluster, "namespaces", "get") {
            // A target is looked up so that a misspelt one is an error, not an empty bundle.
            let mut names = self.targets.clone();
            names.insert(IDENTITY_NAMESPACE.into());
            rules.push(Rule {
                resource_names: names.into_iter().collect(),
                ..rule("namespaces", vec!["get"])
            });
        }
        rules
    }

    /// Returns each namespace's rules, without what the cluster's rules allow already.
    pub fn namespace_rules(&self) -> impl Iterator<Item = (&str, Vec<Rule>)> {
        let all = self.namespaces.iter();
        all.map(|(namespace, verbs)| (namespace.as_str(), rules(verbs, &self.cluster)))
            .filter(|(_, rules)| !rules.is_empty())
    }
}

fn allows(held: &Verbs, resource: &str, verb: &str) -> bool {
    held.get(resource).is_some_and(|verbs| verbs.contains(verb))
}

fn rules(wanted: &Verbs, held: &Verbs) -> Vec<Rule> {
    let all = wanted.iter().map(|(resource, verbs)| {
        let lacking = verbs.iter().filter(|verb| !allows(held, resource, verb));
        rule(resource, lacking.copied().collect())
    });
    all.filter(|rule| !rule.verbs.is_empty()).collect()
}

fn rule(resource: &str, verbs: Vec<&'static str>) -> Rule {
    let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
    Rule {
        api_groups: [group.into()],
        resources: [plural.into()],
        verbs,
        resource_names: Vec::new(),
    }
}
