//! Finds the GPU stack in a cluster.

use gather_kube::object;
use serde_json::Value;

use crate::gpu::{self, components};
use crate::{Cluster, Failure, Kind, Query, Stack, TargetError};

impl Cluster {
    /// Finds the stack. `given` takes the place of the search for the operator, and other
    /// namespaces are searched only with `looks_elsewhere`.
    pub async fn find_stack(
        &self,
        given: Option<&str>,
        looks_elsewhere: bool,
    ) -> Result<Stack, TargetError> {
        let home = match self.gpu_operator_namespace(given).await {
            Err(TargetError::NotFound { .. }) => None,
            found => Some(found?),
        };
        let mut shared_home = home.clone().filter(|it| Stack::is_always_shared(it));
        if let (Some(given), None) = (given, &shared_home) {
            let is_shared = self.has_only_bare_components(given).await;
            shared_home = is_shared.then(|| given.to_owned());
        }
        let mut stack = Stack::recorded(home, shared_home.as_slice());

        let daemon_sets = Query::of("daemonsets.apps");
        let mut searched = Err(Kind::Declined.because(""));
        if looks_elsewhere {
            searched = self.add_components(&mut stack, &daemon_sets).await;
        }
        if let (Err(_), Some(home)) = (&searched, &shared_home) {
            let at_home = daemon_sets.within(home);
            searched = self.add_components(&mut stack, &at_home).await;
        }
        match searched {
            Err(cause) if stack.own_namespace().is_none() => {
                let (what, remedy) = ("GPU stack".into(), "-n".into());
                return Err(TargetError::Unknown {
                    what,
                    cause,
                    remedy,
                });
            }
            // Rights that cover only the operator's namespace are a choice, and no gap.
            Err(failure) if failure.kind != Kind::Forbidden => self.note_stack_gap(failure),
            _ => {}
        }
        for namespace in stack.shared_namespaces() {
            let deployments = Query::of("deployments.apps").within(&namespace);
            if let Err(failure) = self.add_components(&mut stack, &deployments).await {
                self.note_stack_gap(failure);
            }
        }
        Ok(stack)
    }

    /// Whether the namespace has components but no operator, as `monitoring` may.
    async fn has_only_bare_components(&self, namespace: &str) -> bool {
        let (mut has_components, mut has_operator) = (false, false);
        for resource in ["daemonsets.apps", "deployments.apps"] {
            let look = |workload: &Value| {
                has_components |= components::is_component(workload);
                has_operator |= components::is_of_operator(workload);
            };
            // Whoever needs these lists reports it if they cannot be read.
            let _ = self
                .scan(&Query::of(resource).within(namespace), look)
                .await;
            if has_operator || !has_components {
                return false;
            }
        }
        true
    }

    async fn add_components(&self, stack: &mut Stack, query: &Query) -> Result<(), Failure> {
        let is_at_home = |it: &Value| stack.home.as_deref() == Some(object::namespace(it));
        let mut found = Vec::new();
        let look = |workload: &Value| {
            let belongs = components::is_component(workload)
                || is_at_home(workload) && components::comes_with_operator(workload);
            if belongs && stack.own_namespace() != Some(object::namespace(workload)) {
                found.push(workload.clone());
            }
        };
        self.scan(query, look).await?;
        if found.iter().any(components::is_dra_driver) && !self.has_dra_driver().await {
            found.retain(|it| !components::is_dra_driver(it) || is_at_home(it));
        }
        for workload in &found {
            let namespace = object::namespace(workload).to_owned();
            stack.shared.entry(namespace).or_default().add(workload);
        }
        Ok(())
    }

    /// Only an administrator can make the DeviceClasses that the driver's chart installs.
    async fn has_dra_driver(&self) -> bool {
        let mut has_class = false;
        let look = |class: &Value| has_class |= gpu::is_device_class(object::name(class));
        let query = Query::of("deviceclasses.resource.k8s.io");
        self.scan(&query, look).await.is_ok() && has_class
    }

    /// Makes `stack` the one that [`Area::Stack`] stands for. Only the first call counts.
    pub fn set_stack(&self, stack: Stack) {
        self.0.stack.get_or_init(|| stack);
    }

    pub fn stack(&self) -> &Stack {
        self.0.stack.get_or_init(Stack::default)
    }

    /// Returns the failures that left out a part of the stack while the rest was collected.
    pub fn stack_gaps(&self) -> Vec<Failure> {
        self.0.stack_gaps.lock().clone()
    }

    pub(crate) fn note_stack_gap(&self, failure: Failure) {
        if failure.kind.is_gap() {
            self.0.stack_gaps.lock().push(failure);
        }
    }
}
