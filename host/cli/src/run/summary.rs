//! Prints the summary of a run: what was collected, what is missing, and where the bundle is.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytesize::ByteSize;
use gather_bundle::{Finished, HOST, MANIFEST, Manifest, Problem};
use gather_report::Diagnosis;

use crate::console::{advice, counted, result};

const MAX_LINES: usize = 15;
const MAX_NAMES: usize = 5;

pub(crate) fn print(finished: &Finished, diagnosis: Option<&Diagnosis>, took: Duration) {
    result("");
    collected(&finished.manifest, took);
    print_outcome(finished, diagnosis);
}

pub(crate) fn print_outcome(finished: &Finished, diagnosis: Option<&Diagnosis>) {
    let manifest = &finished.manifest;
    result("");
    missing(manifest);
    result(&match manifest.redacted {
        true => {
            let count: u64 = manifest.files.iter().map(|file| file.redactions).sum();
            format!("Redacted {}.", counted(count as usize, "value"))
        }
        false => "Nothing was redacted: the bundle may hold passwords and keys.".to_owned(),
    });
    if let Some(diagnosis) = diagnosis {
        result("");
        super::diagnose::print(diagnosis);
    }
    if let Some(shard) = manifest.cluster.shard {
        advice(&format!(
            "This is shard {shard}. `gather merge` joins the shards and diagnoses them."
        ));
    }
    result("");
    result(&format!("Folder:  {}", finished.folder.display()));
    if let Some(archive) = &finished.archive {
        let size = archive.metadata().map(|found| ByteSize(found.len()));
        result(&format!(
            "Archive: {} ({})",
            archive.display(),
            size.unwrap_or_default()
        ));
    }
    super::packing::print(finished);
}

fn collected(manifest: &Manifest, took: Duration) {
    let files = || manifest.files.iter().filter(|file| file.plugin != HOST);
    let nodes: BTreeSet<&String> = files().flat_map(|file| &file.node).collect();
    let from = match nodes.len() {
        0 => String::new(),
        count => format!(" from {}", counted(count, "node")),
    };
    let (count, seconds) = (counted(files().count(), "file"), took.as_secs_f32());
    result(&format!("Collected {count}{from} in {seconds:.1}s:"));

    let width = manifest
        .plugins
        .iter()
        .map(|plugin| plugin.name.len())
        .max();
    let width = width.unwrap_or(0);
    for name in manifest.plugins.iter().map(|plugin| &plugin.name) {
        let own = || files().filter(|file| file.plugin == *name);
        let count = counted(own().count(), "file");
        let size = ByteSize(own().map(|file| file.bytes).sum()).to_string();
        let partial = match own().filter(|file| !file.complete).count() {
            0 => String::new(),
            count => format!("  ({count} incomplete)"),
        };
        result(&format!(
            "  {name:width$}  {count:>11}  {size:>10}{partial}"
        ));
    }
}

fn missing(manifest: &Manifest) {
    if !manifest.has_gaps() {
        return result("Nothing is missing.");
    }
    let remedy = if manifest.anonymized {
        ""
    } else {
        "; --resume tries again"
    };
    result(&format!(
        "Missing ({MANIFEST} lists every problem{remedy}):"
    ));
    let (general, of_nodes): (Vec<&Problem>, Vec<&Problem>) =
        manifest.problems.iter().partition(|p| p.node.is_none());
    let mut lines = general_lines(&general);
    lines.extend(node_lines(&of_nodes));
    for line in lines.iter().take(MAX_LINES) {
        result(&format!("  {line}"));
    }
    if lines.len() > MAX_LINES {
        result(&format!("  and {} more", lines.len() - MAX_LINES));
    }
}

/// Returns one line for each message, so a right that several plugins lack is named once.
fn general_lines(problems: &[&Problem]) -> Vec<String> {
    let mut plugins: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for problem in problems {
        plugins
            .entry(&problem.message)
            .or_default()
            .push(&problem.plugin);
    }
    let line = |(message, plugins): (&str, Vec<&str>)| format!("{}: {message}", names(&plugins));
    plugins.into_iter().map(line).collect()
}

/// Returns one line for each plugin and kind of failure, however many nodes and requests it hit.
/// Plugins that would get the same line share it.
fn node_lines(problems: &[&Problem]) -> Vec<String> {
    let mut groups: BTreeMap<(&str, &str), Vec<&Problem>> = BTreeMap::new();
    for problem in problems {
        groups
            .entry((&problem.plugin, &problem.kind))
            .or_default()
            .push(problem);
    }
    let mut lines: Vec<(Vec<&str>, String)> = Vec::new();
    for ((plugin, kind), group) in groups {
        let nodes = BTreeSet::from_iter(group.iter().filter_map(|p| p.node.as_deref()));
        let example = &group[0].message;
        let alike = group.iter().all(|problem| problem.message == *example);
        let lead = if alike { "" } else { "for example " };
        let text = format!(
            "on {} ({kind}): {lead}{example}",
            names(&Vec::from_iter(nodes))
        );
        match lines.iter_mut().find(|(_, known)| *known == text) {
            Some((plugins, _)) => plugins.push(plugin),
            None => lines.push((vec![plugin], text)),
        }
    }
    let line = |(plugins, text): (Vec<&str>, String)| format!("{} {text}", names(&plugins));
    lines.into_iter().map(line).collect()
}

fn names(all: &[&str]) -> String {
    match all.len() {
        count if count <= MAX_NAMES => all.join(", "),
        count => format!(
            "{} and {} more",
            all[..MAX_NAMES].join(", "),
            count - MAX_NAMES
        ),
    }
}
