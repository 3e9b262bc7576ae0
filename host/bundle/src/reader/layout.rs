//! Finds the bundle among the folders that people and tools wrap around it.

use std::collections::BTreeSet;
use std::path::Path;

use globset::{GlobBuilder, GlobSet};

use crate::ViewError;

/// Only a bundle has these.
const TELLTALES: &[&str] = &[
    gather_bundle::JOURNAL,
    "cluster_policy.{yaml,missing}",
    "nvidiadrivers.yaml",
    "gpu_nodes.{labels,status,descr}",
    "gpu_operator_pod.*",
    "gpu_operand_{pod,ds}*",
    "gpu_device_usage_*.log",
    "nvidia-bug-report_*.log{,.gz}",
    "nodes/*/{dmesg,dmesg.previous,kubelet,runtime,fabricmanager}.log",
    "nodes/*/{nvidia-smi-q,nvlink,ecc,dcgm-metrics}.{txt,xml}",
    "state/{events,node-events,nodes}.yaml",
    "workloads/gpu-pods.yaml",
];
/// All that the script leaves if it finds no operator, but also names that others use.
const HINTS: &[&str] = &[
    "must-gather{,.stderr}.log",
    "{openshift_version,hyperconverged,kubevirt}.yaml",
    "all_machines.list",
    "{nfd,dra}/*.{log,yaml}",
];
const MOST_PARTS: usize = 3;

/// The bundle's own folder among `names`: empty, or with a slash at its end.
pub(crate) fn top(given: &Path, names: &[&str]) -> Result<String, ViewError> {
    let mut found = [TELLTALES, HINTS].into_iter().map(|set| tops(set, names));
    let tops = found.find(|tops| !tops.is_empty()).unwrap_or_default();
    let path = given.to_owned();
    match tops[..] {
        [top] => Ok(top.to_owned()),
        [first, second, ..] => Err(ViewError::Several {
            path,
            count: tops.len(),
            first: first.trim_end_matches('/').to_owned(),
            second: second.trim_end_matches('/').to_owned(),
        }),
        [] => Err(match names {
            [inner] if is_archive(inner) => {
                let inner = (*inner).to_owned();
                ViewError::Wrapped { path, inner }
            }
            _ => ViewError::NoBundle(path),
        }),
    }
}

/// The outermost folders that hold a file of `patterns`.
fn tops<'a>(patterns: &[&str], names: &[&'a str]) -> Vec<&'a str> {
    let patterns = compile(patterns);
    let mut folders = BTreeSet::new();
    for name in names {
        let starts = name.rmatch_indices('/').map(|(slash, _)| slash + 1);
        let starts = starts.chain([0]).take(MOST_PARTS);
        let matching = starts.filter(|&start| patterns.is_match(&name[start..]));
        folders.extend(matching.map(|start| &name[..start]));
    }
    let mut folders = Vec::from_iter(folders);
    folders.dedup_by(|inner, outer| inner.starts_with(*outer));
    folders
}

fn compile(patterns: &[&str]) -> GlobSet {
    let globs = patterns.iter().map(|pattern| {
        let mut glob = GlobBuilder::new(pattern);
        glob.literal_separator(true).empty_alternates(true).build()
    });
    let globs = globs.collect::<Result<Vec<_>, _>>();
    globs
        .and_then(GlobSet::new)
        .expect("the built-in patterns are valid")
}

fn is_archive(name: &str) -> bool {
    let endings = [".tar.gz", ".tgz", ".tar", ".zip"];
    endings.iter().any(|ending| name.ends_with(ending))
}

/// What other systems add, and the half-written files of a run.
pub(crate) fn is_clutter(name: &str) -> bool {
    let mut parts = name.split('/');
    gather_bundle::stored::is_litter(name) || parts.any(|p| matches!(p, "__MACOSX" | ".partial"))
}
