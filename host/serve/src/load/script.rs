//! Infers from the file names of must-gather.sh what a journal would have recorded.

use gather_kube::{Json, age};
use gather_view::Objects;
use jiff::Timestamp;

use super::loader::Loader;
use crate::coverage::Part;
use crate::scope::Scope;

/// Each list's file, its kind, and whether it covers only the operator's namespace.
const LISTS: [(&str, &str, bool); 6] = [
    ("gpu_operand_pods.yaml", "pods", true),
    ("gpu_operand_ds.yaml", "daemonsets.apps", true),
    ("cluster_policy.yaml", "clusterpolicies.nvidia.com", false),
    ("nvidiadrivers.yaml", "nvidiadrivers.nvidia.com", false),
    (
        "hyperconverged.yaml",
        "hyperconvergeds.hco.kubevirt.io",
        false,
    ),
    ("kubevirt.yaml", "kubevirts.kubevirt.io", false),
];

/// Returns the operator's namespace, from its pods or else from its DaemonSets.
pub(super) fn namespace(loader: &Loader<'_>) -> Option<String> {
    let files = [
        "gpu_operator_pod.yaml",
        "gpu_operand_pods.yaml",
        "gpu_operand_ds.yaml",
    ];
    files.iter().find_map(|file| {
        let (_, first) = Objects::open(loader.view, file).ok()?.next()?.ok()?;
        first["metadata"]["namespace"].as_str().map(String::from)
    })
}

/// Returns the name of the pod whose log is `gpu_operator_pod.log`.
pub(super) fn operator(loader: &Loader<'_>, namespace: &str) -> Option<String> {
    let named = || {
        Some(
            Objects::open(loader.view, "gpu_operator_pod.yaml")
                .ok()?
                .next()?
                .ok()?
                .1,
        )
    };
    let only_one = || {
        let scope = Scope {
            namespace: Some(namespace.to_owned()),
            labels: "app=gpu-operator".to_owned().try_into().ok(),
            fields: Vec::new(),
        };
        match loader.store.get("pods")?.select(&scope).ok()?[..] {
            [place] => loader.store.object(place).ok(),
            _ => None,
        }
    };
    let pod = named().or_else(only_one)?;
    pod["metadata"]["name"].as_str().map(String::from)
}

pub(super) fn note_lists(loader: &mut Loader<'_>, namespace: &str) {
    for (file, resource, namespaced) in LISTS {
        if loader.read_whole.contains(file) {
            let scope = Scope {
                namespace: namespaced.then(|| namespace.to_owned()),
                ..Scope::default()
            };
            loader.note(resource, Part::List(scope));
        }
    }
    if loader.view.has("cluster_policy.missing")
        && let Some(coverage) = loader.store.coverage("clusterpolicies.nvidia.com")
    {
        coverage.fail("must-gather.sh found none, or was not allowed to look".to_owned());
    }
}

/// Estimates when the script ran, since it records no time. The result is the earliest time at
/// which all pods had their printed ages.
pub(super) fn time_of_pod_table(loader: &Loader<'_>, namespace: &str) -> Option<Timestamp> {
    let time_of_row = |row: String| {
        let [name, _ready, _status, _restarts, age, ..] = super::description::cells(&row)[..]
        else {
            return None;
        };
        let pod = loader.store.find("pods", namespace, name)?;
        let created = pod["metadata"]["creationTimestamp"].time()?;
        Timestamp::from_second(created.checked_add(age::parse(age)?)?).ok()
    };
    loader
        .view
        .trimmed_lines("gpu_operand_pods.status")
        .filter_map(time_of_row)
        .max()
}
