//! Decides which namespaces and pods belong to a tenant, and not to the GPU stack or the platform.

use std::collections::BTreeSet;

use super::context::Places;
use super::mention::{Role, Sighting};
use crate::anonymize::mapping::Kind;
use crate::anonymize::vocabulary::is_distinctive;
use crate::text::is_one_of;

/// Tenants run pods here, but the name itself tells nothing.
const SHARED_NAMESPACE: &str = "default";

/// Every cluster of a kind has these. The last few are what logs print in place of a namespace.
const PLATFORM_NAMESPACES: &str = "calico-system cattle-system cert-manager gatekeeper-system \
    gmp-system istio-system kubevirt nfd nvidia openshift tigera-operator \
    all false moby nil none null true";

const PLATFORM_PREFIXES: [&str; 4] = ["anon-", "gke-managed-", "kube-", "openshift-"];

/// A namespace or a pod with one of these in its name belongs to the GPU stack.
const STACK: &str = "cc-manager computedomain-daemon cuda-validator dcgm-exporter device-plugin \
    dra-driver dra-validator gpu-feature-discovery gpu-operator kata-manager mig-manager \
    network-operator nfd-gc nfd-master nfd-worker node-feature-discovery node-status-exporter \
    nvidia-container-toolkit nvidia-dcgm nvidia-driver nvidia-gpu-driver operator-validator \
    sandbox-validator vfio-manager vgpu-device-manager vgpu-manager";

/// Kubernetes makes the random parts of names from these.
const GENERATED: &str = "bcdfghjklmnpqrstvwxz2456789";

#[derive(Default)]
pub(in crate::anonymize) struct Sightings {
    all: BTreeSet<Sighting>,
    kept_namespaces: BTreeSet<String>,
}

impl Sightings {
    pub(in crate::anonymize) fn extend(&mut self, sightings: Vec<Sighting>) {
        self.all.extend(sightings);
    }

    pub(in crate::anonymize) fn keep_namespace(&mut self, namespace: &str) {
        self.kept_namespaces.insert(namespace.to_owned());
    }

    /// The names to replace. One may come several times.
    pub(in crate::anonymize) fn names(&self) -> Vec<(&str, Kind)> {
        let kept = self
            .all
            .iter()
            .filter(|it| self.kept_namespaces.contains(&it.namespace));
        let beside_stack: BTreeSet<&String> = kept.map(|it| &it.name).collect();
        let mut names = Vec::new();
        for sighting in self.of_tenants() {
            let Sighting {
                namespace,
                name,
                role,
            } = sighting;
            if namespace != SHARED_NAMESPACE {
                names.push((namespace.as_str(), Kind::Namespace));
            } else if *role == Role::Object {
                // Such as the events of nodes, or the operator's objects if it runs there.
                continue;
            }
            if is_of_stack(name) || name.starts_with("anon-") {
                continue;
            }
            let is_pod = matches!(role, Role::Pod | Role::Guess);
            // After `name:`, a single common word may as well be a container or a port. A pod
            // beside the stack's is named in requests too, where nothing marks it as a pod.
            let has_places = name.contains('-') && !beside_stack.contains(name);
            if is_pod && (is_distinctive(name) || has_places) {
                names.push((name, Kind::Pod));
            }
            let owners = std::iter::successors(Some(name.as_str()), |name| owner_of(name));
            let owners = owners.filter(|name| is_distinctive(name));
            names.extend(owners.map(|name| (name, Kind::Object)));
        }
        names
    }

    pub(in crate::anonymize) fn places(&self) -> Places {
        Places::new(self.of_tenants())
    }

    fn of_tenants(&self) -> impl Iterator<Item = &Sighting> {
        let certain = self.all.iter().filter(|it| it.role != Role::Guess);
        let known: BTreeSet<&String> = certain.map(|it| &it.namespace).collect();
        let is_credible = move |it: &&Sighting| {
            let is_telling = || is_distinctive(&it.namespace) || owner_of(&it.name).is_some();
            it.role != Role::Guess || (known.contains(&it.namespace) && is_telling())
        };
        let of_tenants = self.all.iter().filter(|it| self.has_tenants(&it.namespace));
        of_tenants.filter(is_credible)
    }

    fn has_tenants(&self, namespace: &str) -> bool {
        let is_kept = self.kept_namespaces.contains(namespace)
            || is_one_of(namespace.as_bytes(), PLATFORM_NAMESPACES)
            || PLATFORM_PREFIXES.iter().any(|it| namespace.starts_with(it))
            || is_of_stack(namespace);
        namespace == SHARED_NAMESPACE || !is_kept
    }
}

fn is_of_stack(name: &str) -> bool {
    STACK.split(' ').any(|part| name.contains(part))
}

/// The name without the ordinal, hash or random part that a controller has added to its own.
fn owner_of(name: &str) -> Option<&str> {
    let (owner, suffix) = name.rsplit_once('-')?;
    let is_random =
        matches!(suffix.len(), 5 | 8..=10) && suffix.chars().all(|c| GENERATED.contains(c));
    (is_random || suffix.bytes().all(|byte| byte.is_ascii_digit())).then_some(owner)
}
