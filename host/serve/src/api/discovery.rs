//! Answers API discovery: which kinds there are, and the version of Kubernetes.

use gather_kube::Json;
use serde_json::{Value, json};

use crate::Snapshot;
use crate::kinds::Kind;
use crate::reply::{Answer, Reply};
use crate::scope::Scope;

/// A made-up API group. `get all` would fail on kinds that the bundle lacks, so it does not ask for
/// them. It asks for this group's only kind instead, and the answer is a warning that names them.
pub(super) const OMISSIONS_GROUP: &str = "bundle.gpu-gather";
const OMISSIONS_VERSION: &str = "bundle.gpu-gather/v1";

/// Returns each advertised kind, and whether `get all` asks for it.
fn advertised(snapshot: &Snapshot) -> Vec<(Kind, bool)> {
    let collections = snapshot.store.collections.iter();
    let collections = collections.filter(|collection| collection.is_advertised());
    let kinds = collections.map(|c| (c.kind.clone(), c.kind.is_in_all() && c.was_collected()));
    let omissions = Kind::new(OMISSIONS_VERSION, "Omission", true).map(|kind| (kind, true));
    kinds.chain(omissions).collect()
}

pub(super) fn omissions(snapshot: &Snapshot) -> Reply {
    let collections = snapshot.store.collections.iter();
    let omitted = collections.filter(|c| c.kind.is_in_all() && !c.was_collected());
    let omitted = Vec::from_iter(omitted.map(|c| c.kind.plural.as_str())).join(", ");
    let warning = (!omitted.is_empty()).then(|| format!("not in the bundle: {omitted}"));
    let list = json!({
        "kind": "OmissionList", "apiVersion": OMISSIONS_VERSION, "metadata": {}, "items": [],
    });
    Reply::json(list).warn(warning)
}

pub(super) fn core_versions() -> Reply {
    Reply::json(json!({"kind": "APIVersions", "versions": ["v1"]}))
}

pub(super) fn groups(snapshot: &Snapshot) -> Reply {
    let mut groups: Vec<(String, Vec<Value>)> = Vec::new();
    for (kind, _) in advertised(snapshot) {
        let version = json!({"groupVersion": kind.api_version(), "version": kind.version});
        match groups.iter_mut().find(|(name, _)| *name == kind.group) {
            Some((_, versions)) if versions.contains(&version) => {}
            Some((_, versions)) => versions.push(version),
            None if kind.group.is_empty() => {}
            None => groups.push((kind.group, vec![version])),
        }
    }
    let groups = groups.into_iter().map(|(name, versions)| {
        json!({"name": name, "preferredVersion": versions[0], "versions": versions})
    });
    let groups: Value = groups.collect();
    Reply::json(json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups}))
}

pub(super) fn resources(snapshot: &Snapshot, group: &str, version: &str) -> Answer {
    let mut kinds = advertised(snapshot);
    kinds.retain(|(kind, _)| kind.group == group && kind.version == version);
    let (first, _) = kinds.first().ok_or_else(Reply::no_such_path)?;
    let resources = kinds.iter().map(|(kind, in_all)| {
        json!({
            "name": kind.plural, "singularName": kind.name.to_lowercase(), "kind": kind.name,
            "namespaced": kind.namespaced, "verbs": ["get", "list", "watch"],
            "shortNames": kind.short_names, "categories": Vec::from_iter(in_all.then_some("all")),
        })
    });
    let resources: Value = resources.collect();
    Ok(Reply::json(json!({
        "kind": "APIResourceList", "apiVersion": "v1",
        "groupVersion": first.api_version(), "resources": resources,
    })))
}

pub(super) fn version(snapshot: &Snapshot) -> Answer {
    const UNKNOWN: &str = "the bundle does not record the API server's version";
    let (version, warning) = match snapshot.view.manifest() {
        Some(manifest) => (manifest.cluster.version.clone(), None),
        None => (
            kubelet_version(snapshot).ok_or_else(|| Reply::not_found(UNKNOWN))?,
            Some(format!("{UNKNOWN}, so a kubelet's stands in for it")),
        ),
    };
    let mut numbers = version.trim_start_matches('v').split('.');
    let (major, minor) = (numbers.next(), numbers.next());
    Ok(Reply::json(json!({"major": major, "minor": minor, "gitVersion": version})).warn(warning))
}

fn kubelet_version(snapshot: &Snapshot) -> Option<String> {
    let places = snapshot
        .store
        .get("nodes")?
        .select(&Scope::default())
        .ok()?;
    let nodes = places.into_iter().flat_map(|p| snapshot.store.object(p));
    let mut versions = nodes.map(|n| n["status"]["nodeInfo"]["kubeletVersion"].text().to_owned());
    versions.find(|version| !version.is_empty())
}

/// Answers with an empty protobuf message. After an error here, `kubectl apply` would stop before
/// it is told that the bundle is read-only.
pub(super) fn no_schemas() -> Reply {
    let warning = "the bundle holds no API schemas".to_owned();
    Reply::streamed("application/octet-stream", |_| Ok(())).warn([warning])
}
