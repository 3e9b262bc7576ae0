//! Decides which namespaces and pods belong to a tenant, and not to the GPU stack or the platform.

use std::collections::BTreeSet;

use super::context::NameContext;
use super::mention::{Mention, Role};
use crate::anonymize::mapping::Kind;
use crate::anonymize::vocabulary::is_distinctive;
use crate::text::is_one_of;

/// Tenants run pods in this namespace, but its name identifies nobody.
const SHARED_NAMESPACE: &str = "default";

/// Namespaces of common platform software. The last line has words that logs print in place of a
/// namespace.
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

/// The characters that Kubernetes uses for the random parts of names.
const GENERATED: &str = "bcdfghjklmnpqrstvwxz2456789";

#[derive(Default)]
pub(in crate::anonymize) struct Mentions {
    all: BTreeSet<Mention>,
    kept_namespaces: BTreeSet<String>,
}

impl Mentions {
    pub(in crate::anonymize) fn extend(&mut self, mentions: Vec<Mention>) {
        self.all.extend(mentions);
    }

    pub(in crate::anonymize) fn keep_namespace(&mut self, namespace: &str) {
        self.kept_namespaces.insert(namespace.to_owned());
    }

    /// Returns the names to replace. A name may appear several times.
    pub(in crate::anonymize) fn names(&self) -> Vec<(&str, Kind)> {
        let kept = self
            .all
            .iter()
            .filter(|it| self.kept_namespaces.contains(&it.namespace));
        let in_kept_namespace: BTreeSet<&String> = kept.map(|it| &it.name).collect();
        let mut names = Vec::new();
        for mention in self.of_tenants() {
            let Mention {
                namespace,
                name,
                role,
            } = mention;
            if namespace != SHARED_NAMESPACE {
                names.push((namespace.as_str(), Kind::Namespace));
            } else if *role == Role::Object {
                // Other objects in `default` may not be a tenant's: nodes' events are there, and
                // the operator's objects if it runs there.
                continue;
            }
            if is_of_stack(name) || name.starts_with("anon-") {
                continue;
            }
            let is_pod = matches!(role, Role::Pod | Role::Guess);
            // A pod's name that is not distinctive is replaced only where the context marks it as a
            // pod. That fails for a single word, which after `name:` may be a container or a port.
            // It also fails for a name seen in a kept namespace, because requests there name pods
            // with no such context.
            let has_context = name.contains('-') && !in_kept_namespace.contains(name);
            if is_pod && (is_distinctive(name) || has_context) {
                names.push((name, Kind::Pod));
            }
            let owners = std::iter::successors(Some(name.as_str()), |name| owner_of(name));
            let owners = owners.filter(|name| is_distinctive(name));
            names.extend(owners.map(|name| (name, Kind::Object)));
        }
        names
    }

    pub(in crate::anonymize) fn context(&self) -> NameContext {
        NameContext::new(self.of_tenants())
    }

    fn of_tenants(&self) -> impl Iterator<Item = &Mention> {
        let certain = self.all.iter().filter(|it| it.role != Role::Guess);
        let known: BTreeSet<&String> = certain.map(|it| &it.namespace).collect();
        let is_credible = move |it: &&Mention| {
            let is_convincing = || is_distinctive(&it.namespace) || owner_of(&it.name).is_some();
            it.role != Role::Guess || (known.contains(&it.namespace) && is_convincing())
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

/// Strips the ordinal, hash or random suffix that a controller adds to its own name.
fn owner_of(name: &str) -> Option<&str> {
    let (owner, suffix) = name.rsplit_once('-')?;
    let is_random =
        matches!(suffix.len(), 5 | 8..=10) && suffix.chars().all(|c| GENERATED.contains(c));
    (is_random || suffix.bytes().all(|byte| byte.is_ascii_digit())).then_some(owner)
}
