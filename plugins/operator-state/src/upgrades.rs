//! Where each node stands in a driver upgrade.

use std::collections::BTreeMap;

use gather_kube::{Json, object};
use gather_sdk::{File, Listing, Pod, Query, Result, Value};

use crate::table::{aligned, row};

const STATE: &str = "nvidia.com/gpu-driver-upgrade-state";
/// Every label and annotation that controls an upgrade has this prefix.
const UPGRADE_KEYS: &str = "nvidia.com/gpu-driver-upgrade";
const REVISION: &str = "controller-revision-hash";
const DRIVER_CONTAINERS: [&str; 2] = ["nvidia-driver-ctr", "nvidia-vgpu-manager-ctr"];
const HEADING: &str = "NODE\tSTATE\tCORDONED\tDRIVER POD\tREADY\tREVISION\tWANTED\tMARKS\n";

pub(crate) fn save(nodes: &Query, path: &str) -> Result {
    let nodes = nodes.fetch();
    let pods = Query::new("pods").in_target().fetch();
    let revisions = Query::new("controllerrevisions.apps").in_target().fetch();
    let (drivers, wanted) = (drivers_by_node(&pods), newest_revisions(&revisions));

    let mut counts = BTreeMap::<String, usize>::new();
    let mut rows = String::from(HEADING);
    for node in nodes.objects()? {
        let (name, state) = (object::name(&node), object::label(&node, STATE));
        *counts.entry(state.to_owned()).or_default() += 1;
        let cordoned = yes_or_no(node["spec"]["unschedulable"].flag());
        let marks = marks(&node);
        let Some(pods) = drivers.get(name) else {
            rows += &row(&[name, state, cordoned, "", "", "", "", &marks]);
            continue;
        };
        for pod in pods {
            let ready = yes_or_no(pod.ready);
            let has = pod.label(REVISION).unwrap_or_default();
            let wanted = pod.detail("owner").and_then(|owner| wanted.get(owner));
            let wanted = wanted.map_or("", |(_, hash)| hash);
            rows += &row(&[name, state, cordoned, &pod.name, ready, has, wanted, &marks]);
        }
    }

    let totals = counts
        .iter()
        .map(|(state, n)| row(&[state, &n.to_string()]));
    let report = format!("STATE\tNODES\n{}\n{rows}", String::from_iter(totals));
    let inputs = [&nodes.job(), &pods.job(), &revisions.job()];
    File::save(path, aligned(&report), &inputs);
    Ok(())
}

fn drivers_by_node(pods: &Listing) -> BTreeMap<String, Vec<Pod>> {
    let mut by_node = BTreeMap::<_, Vec<_>>::new();
    for pod in pods.pods().into_iter().flatten() {
        let mut names = pod.containers.iter().map(|c| c.name.as_str());
        if names.any(|name| DRIVER_CONTAINERS.contains(&name)) {
            by_node.entry(pod.node.clone()).or_default().push(pod);
        }
    }
    by_node
}

/// Returns the number and hash of each DaemonSet's newest revision. The operator upgrades a node
/// whose driver pod has another hash.
fn newest_revisions(revisions: &Listing) -> BTreeMap<String, (i64, String)> {
    let mut newest = BTreeMap::<_, (i64, String)>::new();
    for revision in revisions.objects().into_iter().flatten() {
        let owner = &revision["metadata"]["ownerReferences"][0];
        let owner = format!("{}/{}", owner["kind"].text(), owner["name"].text());
        let number = revision["revision"].int();
        let known = newest.entry(owner).or_default();
        if number >= known.0 {
            *known = (number, object::label(&revision, REVISION).to_owned());
        }
    }
    newest
}

/// Lists the node's other upgrade labels and annotations, such as `skip=true` or
/// `driver-wait-for-safe-load=true`.
fn marks(node: &Value) -> String {
    let maps = ["labels", "annotations"].map(|part| node["metadata"][part].as_object());
    let pairs = maps.into_iter().flatten().flatten();
    let marks = pairs
        .filter(|(key, _)| *key != STATE)
        .filter_map(|(key, value)| {
            let name = key
                .strip_prefix(UPGRADE_KEYS)?
                .trim_start_matches(['-', '.']);
            Some(format!("{name}={}", value.text()))
        });
    Vec::from_iter(marks).join(",")
}

fn yes_or_no(is_so: bool) -> &'static str {
    if is_so { "yes" } else { "no" }
}
