//! Resolves a plugin's target to one namespace.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{Cluster, Failure, Kind, PodSummary, Query, gpu};

/// `what` and `remedy` let one sentence serve the GPU Operator and any other target.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TargetError {
    #[error(
        "found no {what} in this cluster; check the context, or name its namespace with {remedy}"
    )]
    NotFound { what: String, remedy: String },
    #[error("found signs of a {what} in the namespaces {namespaces}; choose one with {remedy}")]
    Ambiguous {
        what: String,
        namespaces: String,
        remedy: String,
    },
    #[error("cannot look for a {what} ({cause}); name its namespace with {remedy}")]
    Unknown {
        what: String,
        cause: Failure,
        remedy: String,
    },
    #[error("the namespace {namespace} does not exist; check {remedy} and the context")]
    NoSuchNamespace { namespace: String, remedy: String },
}

impl TargetError {
    pub fn kind(&self) -> Kind {
        match self {
            Self::NotFound { .. } => Kind::Absent,
            Self::Unknown { cause, .. } => cause.kind,
            Self::Ambiguous { .. } | Self::NoSuchNamespace { .. } => Kind::Failed,
        }
    }
}

/// Sources of evidence are asked in order of trust, and the first that has any decides.
struct Search<'a> {
    what: String,
    remedy: &'a str,
    failure: Option<Failure>,
}

impl Cluster {
    /// The UID of `kube-system`, which outlives changes of address.
    pub async fn identity(&self) -> Option<String> {
        let query = Query::of("namespaces").named("kube-system");
        let namespace = self.current(&query).await.ok()?;
        Some(namespace["metadata"]["uid"].as_str()?.to_owned())
    }

    pub async fn gpu_operator_namespace(&self, given: Option<&str>) -> Result<String, TargetError> {
        let mut search = Search::new("GPU Operator".into(), "-n");
        if let Some(namespace) = given {
            return self.existing(namespace, search.remedy).await;
        }
        let declared = gpu::CUSTOM_RESOURCES.map(|resource| self.declared_namespaces(resource));
        for evidence in futures::future::join_all(declared).await {
            if let Some(namespace) = search.decide(evidence)? {
                return Ok(namespace);
            }
        }
        for selector in gpu::NAMESPACE_SELECTORS {
            if let Some(namespace) = search.decide(self.namespaces_with(selector).await)? {
                let proven = self.if_installed(namespace).await;
                if let Some(namespace) = search.decide(proven)? {
                    return Ok(namespace);
                }
            }
        }
        Err(search.give_up())
    }

    /// The namespace, if the operator's labels in it are an administrator's work; else nothing.
    async fn if_installed(&self, namespace: String) -> Result<BTreeSet<String>, Failure> {
        let [operator, operands @ ..] = gpu::NAMESPACE_SELECTORS.map(|selector| Query {
            labels: selector.to_owned(),
            ..Query::of("pods").within(&namespace)
        });
        for query in operands {
            let found = self
                .namespaces_of_daemons(&*self.list(&query).await?)
                .await?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        let is_installed = self.has_cluster_role(&*self.list(&operator).await?).await?;
        Ok(is_installed.then_some(namespace).into_iter().collect())
    }

    /// `remedy` is the flag that pins this target.
    pub async fn namespace_of_pods(
        &self,
        selector: &str,
        given: Option<&str>,
        remedy: &str,
    ) -> Result<String, TargetError> {
        if let Some(namespace) = given {
            return self.existing(namespace, remedy).await;
        }
        let mut search = Search::new(format!("pod labelled {selector}"), remedy);
        let found = search.decide(self.namespaces_with(selector).await)?;
        found.ok_or_else(|| search.give_up())
    }

    async fn existing(&self, namespace: &str, remedy: &str) -> Result<String, TargetError> {
        let namespace = namespace.to_owned();
        // A user who is confined to the namespace may not read it, and is taken at their word.
        match self
            .current(&Query::of("namespaces").named(&namespace))
            .await
        {
            Err(failure) if failure.kind == Kind::Absent => Err(TargetError::NoSuchNamespace {
                namespace,
                remedy: remedy.into(),
            }),
            _ => Ok(namespace),
        }
    }

    async fn declared_namespaces(&self, resource: &str) -> Result<BTreeSet<String>, Failure> {
        let objects: Vec<Value> = self.list(&Query::of(resource)).await?.parse_all()?;
        let named = objects.iter().map(|o| o["status"]["namespace"].as_str());
        let is_name = |text: &&str| {
            !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
        };
        Ok(named.flatten().filter(is_name).map(String::from).collect())
    }

    async fn namespaces_with(&self, selector: &str) -> Result<BTreeSet<String>, Failure> {
        let query = Query {
            labels: selector.to_owned(),
            ..Query::of("pods")
        };
        let pods: Vec<PodSummary> = self.list(&query).await?.parse_all()?;
        Ok(pods.into_iter().map(|pod| pod.namespace).collect())
    }
}

impl<'a> Search<'a> {
    fn new(what: String, remedy: &'a str) -> Self {
        Self {
            what,
            remedy,
            failure: None,
        }
    }

    fn decide(
        &mut self,
        evidence: Result<BTreeSet<String>, Failure>,
    ) -> Result<Option<String>, TargetError> {
        match evidence {
            // Any tenant can label a pod, so no guess is safe.
            Ok(found) if found.len() > 1 => Err(TargetError::Ambiguous {
                what: self.what.clone(),
                namespaces: Vec::from_iter(found).join(", "),
                remedy: self.remedy.into(),
            }),
            Ok(mut found) => Ok(found.pop_first()),
            Err(failure) => {
                self.failure = failure
                    .kind
                    .is_gap()
                    .then_some(failure)
                    .or(self.failure.take());
                Ok(None)
            }
        }
    }

    fn give_up(self) -> TargetError {
        let (what, remedy) = (self.what, self.remedy.to_owned());
        match self.failure {
            Some(cause) => TargetError::Unknown {
                what,
                cause,
                remedy,
            },
            None => TargetError::NotFound { what, remedy },
        }
    }
}
