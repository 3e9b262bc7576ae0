//! Checks whether an administrator installed a pod. Anyone who may create a pod can give it any
//! label and name any owner, so the proof has to come from another object.

use std::collections::BTreeSet;

use gather_kube::{Json, object};
use serde_json::Value;

use crate::{Cluster, Failure, Kind, List, Query};

/// A pod's claim that a DaemonSet owns it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct OwnerClaim {
    namespace: String,
    name: String,
    uid: String,
}

impl Cluster {
    /// Returns the namespaces in which an existing DaemonSet owns one of `pods`.
    pub async fn namespaces_of_daemons(&self, pods: &List) -> Result<BTreeSet<String>, Failure> {
        let mut claims = BTreeSet::new();
        for index in pods.indices() {
            claims.extend(OwnerClaim::of(&pods.parse(index)?));
        }
        let mut namespaces = BTreeSet::new();
        for claim in claims {
            if !namespaces.contains(&claim.namespace) && self.is_confirmed(&claim).await? {
                namespaces.insert(claim.namespace);
            }
        }
        Ok(namespaces)
    }

    async fn is_confirmed(&self, claim: &OwnerClaim) -> Result<bool, Failure> {
        let query = Query::of("daemonsets.apps").within(&claim.namespace);
        match self.current(&query.named(&claim.name)).await {
            Ok(daemon_set) => Ok(daemon_set["metadata"]["uid"] == *claim.uid),
            Err(failure) if failure.kind == Kind::Absent => Ok(false),
            Err(failure) => Err(failure),
        }
    }

    /// Whether a ClusterRoleBinding names the service account of one of `pods`.
    pub(crate) async fn has_cluster_role(&self, pods: &List) -> Result<bool, Failure> {
        let query = Query::of("clusterrolebindings.rbac.authorization.k8s.io");
        let bindings = self.current(&query).await?;
        let subjects = || {
            bindings["items"]
                .items()
                .iter()
                .flat_map(|it| it["subjects"].items())
        };
        let is_bound = |pod: &Value| {
            let account = pod["spec"]["serviceAccountName"].as_str();
            subjects().any(|subject| {
                subject["kind"] == "ServiceAccount"
                    && subject["namespace"] == pod["metadata"]["namespace"]
                    && subject["name"] == account.unwrap_or("default")
            })
        };
        Ok(pods.parse_all()?.iter().any(is_bound))
    }
}

impl OwnerClaim {
    fn of(pod: &Value) -> Option<Self> {
        let metadata = &pod["metadata"];
        let owner = object::owners(pod)
            .iter()
            .find(|it| it["kind"] == "DaemonSet")?;
        // The name goes into a URL, and the API server does not check it.
        let is_name = |name: &&str| {
            let is_plain = |b: u8| b.is_ascii_alphanumeric() || b == b'-' || b == b'.';
            name.starts_with(char::is_alphanumeric) && name.bytes().all(is_plain)
        };
        Some(Self {
            namespace: metadata["namespace"].as_str()?.to_owned(),
            name: owner["name"].as_str().filter(is_name)?.to_owned(),
            uid: owner["uid"].as_str()?.to_owned(),
        })
    }
}
