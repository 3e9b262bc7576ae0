//! The GPU stack, whose objects are read as if they were those of one namespace.
//!
//! The stack is the GPU Operator's namespace, if there is one, and NVIDIA's components in any other
//! namespace. Such a namespace is shared, so everything else in it is dropped as it arrives.

use std::collections::BTreeMap;

use crate::Area;
use crate::members::Members;

/// These hold other software even if the operator runs in them.
const ALWAYS_SHARED: [&str; 4] = [
    "default",
    "kube-public",
    SYSTEM_NAMESPACE,
    "openshift-operators",
];
const SYSTEM_NAMESPACE: &str = "kube-system";

#[derive(Default)]
pub struct Stack {
    /// The namespace in which the operator was found, or which the user named.
    pub home: Option<String>,
    pub(crate) shared: BTreeMap<String, Members>,
}

impl Stack {
    /// Returns the stack of a replayed run, whose lists were filtered when they were recorded.
    pub fn recorded(home: Option<String>, shared: &[String]) -> Self {
        let without_members = |name: &String| (name.clone(), Members::default());
        let shared = shared.iter().map(without_members).collect();
        Self { home, shared }
    }

    pub fn is_always_shared(namespace: &str) -> bool {
        ALWAYS_SHARED.contains(&namespace)
    }

    /// Returns the namespace that belongs to the stack as a whole.
    pub fn own_namespace(&self) -> Option<&str> {
        let home = self.home.as_deref();
        home.filter(|home| !self.shared.contains_key(*home))
    }

    pub fn shared_namespaces(&self) -> Vec<String> {
        self.shared.keys().cloned().collect()
    }

    /// Returns a namespace that only administrators use. Any other may be a tenant's, who could
    /// enter a privileged pod there.
    pub fn trusted_namespace(&self) -> &str {
        self.home.as_deref().unwrap_or(SYSTEM_NAMESPACE)
    }

    pub fn area(&self) -> Area {
        match self.own_namespace() {
            Some(namespace) if self.shared.is_empty() => Area::Namespace(namespace.to_owned()),
            _ => Area::Stack,
        }
    }

    /// Returns each namespace, with its members if it is shared.
    pub(crate) fn parts(&self) -> Vec<(&str, Option<&Members>)> {
        let own = self.own_namespace().map(|name| (name, None));
        let shared = self.shared.iter().map(|(name, it)| (&**name, Some(it)));
        own.into_iter().chain(shared).collect()
    }
}
