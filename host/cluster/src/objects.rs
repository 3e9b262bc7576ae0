//! Reads objects: single ones, cached lists, and tables that the server formats.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::BoxFuture;
use gather_kube::Json;
use gather_print::{Table, TableOptions};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::api::{JSON, url};
use crate::cluster::NamesByNode;
use crate::pod_changes::KnownRuns;
use crate::query::Served;
use crate::{Cluster, Failure, Kind, List, NodeSummary, PodSummary, Pods, Query, Source, gpu};

const PAGE_ITEMS: &str = "250";
const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";
const MAX_RESTARTS: u32 = 3;
const EXPIRED: u16 = 410;

enum Page<'a> {
    Next(&'a [u8]),
    /// The continue token has expired, so the pages so far must be discarded.
    Restart,
}

#[derive(Deserialize)]
struct Paged<'a> {
    #[serde(default)]
    metadata: PageMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
struct PageMetadata {
    r#continue: Option<String>,
}

impl Cluster {
    /// Returns the redacted objects. Each query is fetched once per run, whoever asks.
    pub async fn list(&self, query: &Query) -> Result<Arc<List>, Failure> {
        let fetch = Box::pin(self.fetch_list(query));
        self.0.lists.get(query.clone(), fetch).await
    }

    pub async fn pods(&self, namespace: &str) -> Result<Arc<Pods>, Failure> {
        let index = async {
            let list = self.list(&Query::of("pods").within(namespace)).await?;
            let pods = list.parse_all::<PodSummary>()?.into_iter();
            let pods: Pods = pods.map(|pod| (pod.name.clone(), pod)).collect();
            self.mark_sick(gpu::sick_nodes(&[], [&pods]));
            Ok(Arc::new(pods))
        };
        self.0.pods.get(namespace.to_owned(), index).await
    }

    /// Returns the names of the namespace's pods on that node.
    pub async fn pods_on(&self, namespace: &str, node: &str) -> Result<Vec<String>, Failure> {
        let index = async {
            let mut by_node = NamesByNode::new();
            for pod in self.pods(namespace).await?.values() {
                by_node
                    .entry(pod.node.clone())
                    .or_default()
                    .push(pod.name.clone());
            }
            Ok(Arc::new(by_node))
        };
        let by_node = self.0.pods_by_node.get(namespace.to_owned(), index).await?;
        Ok(by_node.get(node).cloned().unwrap_or_default())
    }

    pub async fn nodes(&self) -> Result<Arc<Vec<NodeSummary>>, Failure> {
        let index = async {
            let nodes = self.list(&Query::of("nodes")).await?.parse_all()?;
            self.mark_sick(gpu::sick_nodes(&nodes, []));
            Ok(Arc::new(nodes))
        };
        self.0.nodes.get((), index).await
    }

    /// Returns the sick nodes, as far as the user may list nodes and the `target` namespace's pods.
    pub async fn sick_nodes(&self, target: &str) -> Arc<BTreeSet<String>> {
        let find = async {
            let (nodes, pods) = futures::join!(self.nodes(), self.pods(target));
            let (nodes, pods) = (nodes.unwrap_or_default(), pods.unwrap_or_default());
            Ok(Arc::new(gpu::sick_nodes(&nodes, [&*pods])))
        };
        let found = self.0.sick_nodes.get(target.to_owned(), find).await;
        found.unwrap_or_default()
    }

    /// Returns the sick nodes from cached lists, without a request.
    pub fn nodes_seen_sick(&self) -> BTreeSet<String> {
        let nodes = self.0.nodes.finished().pop();
        let nodes = nodes.and_then(|(_, nodes)| nodes.ok()).unwrap_or_default();
        let targets = self.0.pods.finished();
        let pods = targets.iter().filter_map(|(_, pods)| pods.as_deref().ok());
        gpu::sick_nodes(&nodes, pods)
    }

    /// The scheduler lets the jobs of marked nodes go first, even those that are already waiting.
    fn mark_sick(&self, nodes: BTreeSet<String>) {
        for name in nodes {
            self.node(&name).mark_sick();
        }
    }

    /// Fetches an object as it is now, bypassing the cache. It is not redacted, so use it only for
    /// the host's own decisions and never for output.
    pub async fn current(&self, query: &Query) -> Result<Value, Failure> {
        let path = query.path(&self.discover(&query.resource).await?)?;
        let body = self.fetch(&path, JSON).await;
        let body = body.map_err(|refusal| refusal.into_failure(&query.right()))?;
        Ok(serde_json::from_slice(&body)?)
    }

    /// Returns the rows whose names `keep` accepts, and the number of redactions.
    pub async fn table(
        &self,
        query: &Query,
        wide: bool,
        keep: impl Fn(&str) -> bool,
    ) -> Result<(Table, u64), Failure> {
        let served = self.discover(&query.resource).await?;
        let with_namespace = served.namespaced && query.namespace.is_none();
        let empty = || {
            Table::new(TableOptions {
                wide,
                with_namespace,
            })
        };
        let (mut table, mut redactions) = (empty(), 0);
        let on_page = |page: Page<'_>| {
            let Page::Next(body) = page else {
                (table, redactions) = (empty(), 0);
                return Ok(());
            };
            let mut page: Value = serde_json::from_slice(body)?;
            for row in page["rows"].as_array_mut().into_iter().flatten() {
                // The rest of the metadata is never printed, so it must not count as redacted.
                if let Some(Value::Object(metadata)) = row.pointer_mut("/object/metadata") {
                    metadata.retain(|key, _| key == "name" || key == "namespace");
                }
            }
            redactions += self.filter(&mut page);
            table.add_page(&page, &|metadata| {
                metadata["name"].as_str().is_some_and(&keep)
            });
            Ok(())
        };
        self.each_page(query, &served, TABLE, on_page).await?;
        Ok((table, redactions))
    }

    async fn fetch_list(&self, query: &Query) -> Result<Arc<List>, Failure> {
        let mut list = List::new(self.0.scratch.clone());
        if let Source::Replayed(recorded) = &self.0.source {
            for mut object in recorded(query)? {
                let redactions = self.filter(&mut object);
                list.push(&object, redactions)?;
            }
            return Ok(Arc::new(list));
        }
        let served = self.discover(&query.resource).await?;
        let known = match query.changed {
            true => Some(self.runs_known_to(query).await?),
            false => None,
        };
        let addressed =
            query.resource == "nodes" || query.resource == "pods" && query.namespace.is_some();
        let on_page = |page: Page<'_>| match page {
            Page::Restart => {
                list.clear();
                Ok(())
            }
            Page::Next(body) if query.name.is_some() => {
                self.add_to_list(body, &served, addressed, &mut list)
            }
            Page::Next(body) => {
                let items = serde_json::from_slice::<Paged<'_>>(body)?.items;
                let mut items = items.into_iter().flatten();
                items.try_for_each(|item| match &known {
                    Some(known) if !known.has_changed(item.get())? => Ok(()),
                    _ => self.add_to_list(item.get().as_bytes(), &served, addressed, &mut list),
                })
            }
        };
        self.each_page(query, &served, JSON, on_page).await?;
        Ok(Arc::new(list))
    }

    /// Returns the container runs in the first list, with which a `changed` query is compared.
    /// The future is boxed because this and `list` call each other.
    fn runs_known_to(&self, query: &Query) -> BoxFuture<'_, Result<KnownRuns, Failure>> {
        let first = Query {
            changed: false,
            ..query.clone()
        };
        Box::pin(async move { KnownRuns::of(&*self.list(&first).await?) })
    }

    /// Redacts an object and adds it to `list`. If the object is `addressed`, the host sends
    /// requests to it, so redaction must leave its names alone.
    fn add_to_list(
        &self,
        json: &[u8],
        served: &Served,
        addressed: bool,
        list: &mut List,
    ) -> Result<(), Failure> {
        let mut fields: serde_json::Map<String, Value> = serde_json::from_slice(json)?;
        // The items of built-in lists come without `kind` and `apiVersion`.
        fields.entry("kind").or_insert(served.kind.as_str().into());
        let api_version = served.api_version.as_str();
        fields.entry("apiVersion").or_insert(api_version.into());
        if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
            metadata.remove("managedFields");
        }
        let mut object = Value::Object(fields);
        let address = addressed.then(|| address_of(&object));
        let redactions = self.filter(&mut object);
        if address.is_some_and(|address| address != address_of(&object)) {
            return Err(Kind::Failed.because(
                "a redaction rule matches the name of a node, pod or container, by which it has to \
                 be reached; apply that rule afterwards with `gather export`, or use --anonymize",
            ));
        }
        list.push(&object, redactions)
    }

    fn filter(&self, object: &mut Value) -> u64 {
        self.0.filter.as_ref().map_or(0, |filter| filter(object))
    }

    async fn each_page(
        &self,
        query: &Query,
        served: &Served,
        accept: &str,
        mut on_page: impl FnMut(Page<'_>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let path = query.path(served)?;
        let (mut token, mut restarts) = (String::new(), 0);
        loop {
            let list_options = [
                ("labelSelector", query.labels.as_str()),
                ("fieldSelector", &query.fields),
                ("limit", PAGE_ITEMS),
                ("continue", &token),
            ];
            let options: &[_] = if query.name.is_some() {
                &[]
            } else {
                &list_options
            };
            let body = match self.fetch(&url(&path, options), accept).await {
                Err(refusal) if refusal.code() == Some(EXPIRED) && restarts < MAX_RESTARTS => {
                    restarts += 1;
                    token.clear();
                    on_page(Page::Restart)?;
                    continue;
                }
                body => body.map_err(|refusal| refusal.into_failure(&query.right()))?,
            };
            on_page(Page::Next(&body))?;
            if query.name.is_some() {
                return Ok(());
            }
            let metadata = serde_json::from_slice::<Paged<'_>>(&body)?.metadata;
            token = metadata.r#continue.unwrap_or_default();
            if token.is_empty() {
                return Ok(());
            }
        }
    }
}

fn address_of(object: &Value) -> Vec<Value> {
    let (metadata, spec) = (&object["metadata"], &object["spec"]);
    let containers = spec["initContainers"]
        .items()
        .iter()
        .chain(spec["containers"].items());
    let names = [&metadata["name"], &metadata["namespace"], &spec["nodeName"]];
    names
        .into_iter()
        .chain(containers.map(|c| &c["name"]))
        .cloned()
        .collect()
}
