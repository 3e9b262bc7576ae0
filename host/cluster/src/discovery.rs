//! Finds the API path of a resource. Only the resource's own group is queried, so a broken
//! aggregated API elsewhere does no harm. A kind that is not installed is reported as absent, even
//! to a user who would be forbidden to read it.

use std::sync::Arc;

use gather_kube::Json;
use serde_json::Value;

use crate::api::JSON;
use crate::query::Served;
use crate::{Cluster, Failure, Kind};

impl Cluster {
    pub(crate) async fn discover(&self, resource: &str) -> Result<Served, Failure> {
        let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
        let absent = || Kind::Absent.because(format!("this cluster has no {resource}"));
        let versions = match self.versions(group).await {
            Err(failure) if failure.kind == Kind::Absent => return Err(absent()),
            versions => versions?,
        };
        for api_version in versions {
            let root = if group.is_empty() { "api" } else { "apis" };
            let base = format!("/{root}/{api_version}");
            let listed = match self.discovery_page(&base).await {
                Err(failure) if failure.kind == Kind::Absent => continue,
                listed => listed?,
            };
            let mut resources = listed["resources"].items().iter();
            if let Some(found) = resources.find(|entry| entry["name"] == plural) {
                return Ok(Served {
                    base,
                    plural: plural.to_owned(),
                    api_version,
                    kind: found["kind"].text().to_owned(),
                    namespaced: found["namespaced"] == true,
                });
            }
        }
        Err(absent())
    }

    /// Returns the group's versions, the preferred one first.
    async fn versions(&self, group: &str) -> Result<Vec<String>, Failure> {
        if group.is_empty() {
            return Ok(vec!["v1".to_owned()]);
        }
        let page = self.discovery_page(&format!("/apis/{group}")).await?;
        let all = page["versions"].items().iter();
        let versions = std::iter::once(&page["preferredVersion"]).chain(all);
        Ok(versions
            .filter_map(|entry| entry["version"].as_str())
            .filter(|version| version.bytes().all(|byte| byte.is_ascii_alphanumeric()))
            .map(|version| format!("{group}/{version}"))
            .collect())
    }

    async fn discovery_page(&self, path: &str) -> Result<Arc<Value>, Failure> {
        let fetch = async {
            let body = self.fetch(path, JSON).await;
            let body = body.map_err(|refusal| refusal.into_failure(&format!("get {path}")))?;
            Ok(Arc::new(serde_json::from_slice(&body)?))
        };
        self.0.discovered.get(path.to_owned(), fetch).await
    }
}
