//! Searches all text of the bundle in one pass, for the rules' patterns and for the lines that
//! other checks need.

use std::collections::BTreeMap;
use std::rc::Rc;

use gather_sdk::analysis::bundle::{self, Search};

use crate::catalogue::RULES;
use crate::input::{Cluster, Fact, Kind, Location};

/// A kind of line that a check needs. [`MARKERS`] has the patterns.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Marker {
    Xid,
    Sxid,
    ModuleLoaded,
    /// A heading in a bug report that tells which boot the lines under it are from.
    BootHeading,
    DriverVersion,
    CudaVersion,
    GpuCount,
    Product,
    Vbios,
    PcieWidth,
    MemoryReport,
    /// A line that may report a memory error. Its meaning depends on the headings above it.
    MemoryAlarm,
    ActiveLink,
    InactiveLink,
    LinkErrors,
    WarningEvent,
    /// Any line of a container's log.
    Output,
}

const KERNEL: &[Kind] = &[Kind::Dmesg, Kind::BugReport, Kind::ExtraText];
const SMI: &[Kind] = &[Kind::Smi, Kind::BugReport, Kind::ExtraText];
const BANNER: &[Kind] = &[Kind::Smi, Kind::BugReport, Kind::DeviceUsage];

#[rustfmt::skip]
const MARKERS: &[(Marker, &[Kind], &str)] = &[
    (Marker::Xid, KERNEL, r"NVRM: Xid \([^)]*\): ([0-9]+)"),
    (Marker::Xid, &[Kind::Metrics], r"^DCGM_FI_DEV_XID_ERRORS\{.*\} ([1-9][0-9]*)$"),
    (Marker::Sxid, KERNEL, r"SXid \([^)]*\): ([0-9]+)"),
    (Marker::ModuleLoaded, KERNEL, r"NVRM: loading NVIDIA"),
    (Marker::BootHeading, &[Kind::BugReport], r"^ *(dmesg:|journalctl -b -[0-9]:)$"),
    (Marker::DriverVersion, BANNER, r"(?:^|NVIDIA-SMI .*)Driver Version *: ([0-9]+\.[0-9.]+)"),
    (Marker::CudaVersion, BANNER, r"(?:^|NVIDIA-SMI .*)CUDA Version *: ([0-9]+\.[0-9]+)"),
    (Marker::GpuCount, SMI, r"^Attached GPUs +: ([0-9]+)"),
    (Marker::Product, SMI, r"^ +Product Name +: (.+)"),
    (Marker::Vbios, SMI, r"^ +VBIOS Version +: ([0-9A-Fa-f.]+)$"),
    (Marker::PcieWidth, SMI, r"^ +Current +: ([0-9]+)x$"),
    (Marker::MemoryReport, SMI, r"^ +ECC Errors$"),
    (Marker::MemoryAlarm, SMI, r"^ +[DS]RAM Uncorrectable[^:]*: [1-9]"),
    (Marker::MemoryAlarm, SMI, r"^ {16}Total +: [1-9][0-9]*$"),
    (Marker::MemoryAlarm, SMI, r"^ +(?:Pending|Remapping Failure|SRAM Threshold)[^:]*: Yes"),
    (Marker::ActiveLink, SMI, r"^\s+Link [0-9]+: [0-9.]+ GB/s"),
    (Marker::InactiveLink, SMI, r"^\s+Link [0-9]+: <inactive>"),
    (Marker::LinkErrors, SMI, r"^\s+Link [0-9]+: (Replay|Recovery|CRC) Errors: [1-9]"),
];

/// The lines of one file and container that match one pattern with the same capture.
pub(crate) struct Hit {
    /// An index into the cluster's files.
    pub(crate) file: usize,
    path: Rc<str>,
    pub(crate) container: String,
    pub(crate) capture: String,
    pub(crate) count: u32,
    pub(crate) first: u32,
    pub(crate) last: u32,
    /// The start of the last line.
    pub(crate) text: String,
}

impl Hit {
    pub(crate) fn first_location(&self) -> Location {
        Location::new(&self.path, self.first)
    }

    pub(crate) fn last_location(&self) -> Location {
        Location::new(&self.path, self.last)
    }

    pub(crate) fn fact(&self) -> Fact {
        self.first_location().with_text(&self.capture)
    }
}

#[derive(Clone, Copy)]
enum Tag {
    Rule(usize),
    Resolves(usize),
    Marker(Marker),
}

#[derive(Default)]
pub(crate) struct Scan {
    /// The hits of the rules' patterns, each with the index of its rule.
    pub(crate) matches: Vec<(usize, Hit)>,
    /// For each file, the hits of `resolved-by` patterns, each with the index of its rule.
    resolutions: Vec<Vec<(usize, Hit)>>,
    /// For each file, the hits of the markers' patterns.
    markers: Vec<Vec<(Marker, Hit)>>,
    files_of_node: BTreeMap<String, Vec<usize>>,
}

impl Scan {
    pub(crate) fn run(cluster: &Cluster) -> Result<Self, String> {
        let (search, tags) = prepare(cluster)?;
        let mut scan = Self::default();
        for (index, file) in cluster.files.0.iter().enumerate() {
            scan.markers.push(Vec::new());
            scan.resolutions.push(Vec::new());
            if !file.node.is_empty() {
                let of_node = scan.files_of_node.entry(file.node.clone());
                of_node.or_default().push(index);
            }
        }
        let pages = std::iter::repeat_with(|| search.next()).take_while(|page| !page.is_empty());
        for hit in pages.flatten() {
            let tag = tags[hit.pattern as usize];
            let Some(hit) = trim_hit(cluster, hit) else {
                continue;
            };
            match tag {
                Tag::Rule(rule) => scan.matches.push((rule, hit)),
                Tag::Resolves(rule) => scan.resolutions[hit.file].push((rule, hit)),
                Tag::Marker(marker) => scan.markers[hit.file].push((marker, hit)),
            }
        }
        Ok(scan)
    }

    pub(crate) fn with_marker(&self, marker: Marker) -> impl Iterator<Item = &Hit> {
        (0..self.markers.len()).flat_map(move |file| self.in_file(file, marker))
    }

    pub(crate) fn in_file(&self, file: usize, marker: Marker) -> impl Iterator<Item = &Hit> {
        let markers = self.markers[file].iter();
        markers.filter(move |it| it.0 == marker).map(|(_, hit)| hit)
    }

    pub(crate) fn on_node(&self, node: &str, marker: Marker) -> impl Iterator<Item = &Hit> {
        let files = self.files_of_node.get(node).into_iter().flatten();
        files.flat_map(move |&file| self.in_file(file, marker))
    }

    /// Returns the last line on which this container's output in this file matches the rule's
    /// `resolved-by` patterns.
    pub(crate) fn resolved_at(&self, rule: usize, file: usize, container: &str) -> Option<u32> {
        let hits = self.resolutions[file].iter();
        let hits = hits.filter(|(index, hit)| *index == rule && hit.container == container);
        hits.map(|(_, hit)| hit.last).max()
    }
}

fn prepare(cluster: &Cluster) -> Result<(Search, Vec<Tag>), String> {
    let (search, mut tags) = (Search::new(), Vec::new());
    let mut add = |tag, files: &[String], pattern: &str| {
        if !files.is_empty() {
            search.add(pattern, files)?;
            tags.push(tag);
        }
        Ok::<_, String>(())
    };
    let files = &cluster.files;
    for (index, rule) in RULES.iter().enumerate() {
        let files = files.patterns(&rule.kinds_of_file());
        for pattern in rule.patterns {
            add(Tag::Rule(index), &files, pattern.regex)?;
        }
        for pattern in rule.resolved_by {
            add(Tag::Resolves(index), &files, pattern)?;
        }
    }
    for (marker, kinds, pattern) in MARKERS {
        add(Tag::Marker(*marker), &files.patterns(kinds), pattern)?;
    }
    if files.index("state/events.yaml").is_none() {
        let files = files.patterns(&[Kind::PodDescription, Kind::DaemonSetDescription]);
        add(
            Tag::Marker(Marker::WarningEvent),
            &files,
            "^  (Warning  .*)",
        )?;
    }
    // Matching every line is slow, so it is done only if no status shows which containers have
    // started.
    if cluster.pods.iter().all(|pod| pod.ready.is_none()) {
        add(
            Tag::Marker(Marker::Output),
            &files.patterns(&[Kind::Log]),
            "^",
        )?;
    }
    Ok((search, tags))
}

fn trim_hit(cluster: &Cluster, hit: bundle::Hit) -> Option<Hit> {
    const TEXT_BYTES: usize = 600;
    let file = cluster.files.index(&hit.path)?;
    let text = &hit.last.text;
    Some(Hit {
        file,
        path: cluster.files.0[file].path.clone(),
        container: hit.container,
        capture: hit.captures.into_iter().next().unwrap_or_default(),
        count: hit.count,
        first: hit.first.number,
        last: hit.last.number,
        text: text[..text.floor_char_boundary(TEXT_BYTES)].to_owned(),
    })
}
