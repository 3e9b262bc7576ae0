//! The one pass over all texts: the rules' patterns, and the lines that the other checks need.

use std::collections::BTreeMap;
use std::rc::Rc;

use gather_sdk::analysis::bundle::{self, Search};

use crate::catalogue::RULES;
use crate::input::{Cluster, Fact, Kind, Place};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mark {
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
    /// Worth a closer look: only the headings above such a line say what it means.
    MemoryAlarm,
    ActiveLink,
    InactiveLink,
    LinkErrors,
    WarningEvent,
    /// Any line of a container's log.
    Output,
}

const KERNEL: &[Kind] = &[Kind::Dmesg, Kind::BugReport, Kind::Loose];
const SMI: &[Kind] = &[Kind::Smi, Kind::BugReport, Kind::Loose];
const BANNER: &[Kind] = &[Kind::Smi, Kind::BugReport, Kind::DeviceUsage];

#[rustfmt::skip]
const MARKS: &[(Mark, &[Kind], &str)] = &[
    (Mark::Xid, KERNEL, r"NVRM: Xid \([^)]*\): ([0-9]+)"),
    (Mark::Xid, &[Kind::Metrics], r"^DCGM_FI_DEV_XID_ERRORS\{.*\} ([1-9][0-9]*)$"),
    (Mark::Sxid, KERNEL, r"SXid \([^)]*\): ([0-9]+)"),
    (Mark::ModuleLoaded, KERNEL, r"NVRM: loading NVIDIA"),
    (Mark::BootHeading, &[Kind::BugReport], r"^ *(dmesg:|journalctl -b -[0-9]:)$"),
    (Mark::DriverVersion, BANNER, r"(?:^|NVIDIA-SMI .*)Driver Version *: ([0-9]+\.[0-9.]+)"),
    (Mark::CudaVersion, BANNER, r"(?:^|NVIDIA-SMI .*)CUDA Version *: ([0-9]+\.[0-9]+)"),
    (Mark::GpuCount, SMI, r"^Attached GPUs +: ([0-9]+)"),
    (Mark::Product, SMI, r"^ +Product Name +: (.+)"),
    (Mark::Vbios, SMI, r"^ +VBIOS Version +: ([0-9A-Fa-f.]+)$"),
    (Mark::PcieWidth, SMI, r"^ +Current +: ([0-9]+)x$"),
    (Mark::MemoryReport, SMI, r"^ +ECC Errors$"),
    (Mark::MemoryAlarm, SMI, r"^ +[DS]RAM Uncorrectable[^:]*: [1-9]"),
    (Mark::MemoryAlarm, SMI, r"^ {16}Total +: [1-9][0-9]*$"),
    (Mark::MemoryAlarm, SMI, r"^ +(?:Pending|Remapping Failure|SRAM Threshold)[^:]*: Yes"),
    (Mark::ActiveLink, SMI, r"^\s+Link [0-9]+: [0-9.]+ GB/s"),
    (Mark::InactiveLink, SMI, r"^\s+Link [0-9]+: <inactive>"),
    (Mark::LinkErrors, SMI, r"^\s+Link [0-9]+: (Replay|Recovery|CRC) Errors: [1-9]"),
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
    pub(crate) fn first_place(&self) -> Place {
        Place::new(&self.path, self.first)
    }

    pub(crate) fn last_place(&self) -> Place {
        Place::new(&self.path, self.last)
    }

    pub(crate) fn fact(&self) -> Fact {
        self.first_place().says(&self.capture)
    }
}

#[derive(Clone, Copy)]
enum Tag {
    Rule(usize),
    Resolves(usize),
    Mark(Mark),
}

#[derive(Default)]
pub(crate) struct Scan {
    /// With the index of the rule.
    pub(crate) matches: Vec<(usize, Hit)>,
    /// By file: the hits of rules' `resolved-by` patterns, with the index of the rule.
    resolutions: Vec<Vec<(usize, Hit)>>,
    /// By file.
    marks: Vec<Vec<(Mark, Hit)>>,
    files_of_node: BTreeMap<String, Vec<usize>>,
}

impl Scan {
    pub(crate) fn run(cluster: &Cluster) -> Result<Self, String> {
        let (search, tags) = prepare(cluster)?;
        let mut scan = Self::default();
        for (index, file) in cluster.files.0.iter().enumerate() {
            scan.marks.push(Vec::new());
            scan.resolutions.push(Vec::new());
            if !file.node.is_empty() {
                let of_node = scan.files_of_node.entry(file.node.clone());
                of_node.or_default().push(index);
            }
        }
        let pages = std::iter::repeat_with(|| search.next()).take_while(|page| !page.is_empty());
        for hit in pages.flatten() {
            let tag = tags[hit.pattern as usize];
            let Some(hit) = slim(cluster, hit) else {
                continue;
            };
            match tag {
                Tag::Rule(rule) => scan.matches.push((rule, hit)),
                Tag::Resolves(rule) => scan.resolutions[hit.file].push((rule, hit)),
                Tag::Mark(mark) => scan.marks[hit.file].push((mark, hit)),
            }
        }
        Ok(scan)
    }

    pub(crate) fn marked(&self, mark: Mark) -> impl Iterator<Item = &Hit> {
        (0..self.marks.len()).flat_map(move |file| self.in_file(file, mark))
    }

    pub(crate) fn in_file(&self, file: usize, mark: Mark) -> impl Iterator<Item = &Hit> {
        let marks = self.marks[file].iter();
        marks.filter(move |it| it.0 == mark).map(|(_, hit)| hit)
    }

    pub(crate) fn on_node(&self, node: &str, mark: Mark) -> impl Iterator<Item = &Hit> {
        let files = self.files_of_node.get(node).into_iter().flatten();
        files.flat_map(move |&file| self.in_file(file, mark))
    }

    /// The last line of this container in this file that shows that the rule's fault has passed.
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
    for (mark, kinds, pattern) in MARKS {
        add(Tag::Mark(*mark), &files.patterns(kinds), pattern)?;
    }
    if files.index("state/events.yaml").is_none() {
        let files = files.patterns(&[Kind::PodDescription, Kind::DaemonSetDescription]);
        add(Tag::Mark(Mark::WarningEvent), &files, "^  (Warning  .*)")?;
    }
    // This slows the search, and pays only where no status tells which containers have started.
    if cluster.pods.iter().all(|pod| pod.ready.is_none()) {
        add(Tag::Mark(Mark::Output), &files.patterns(&[Kind::Log]), "^")?;
    }
    Ok((search, tags))
}

fn slim(cluster: &Cluster, hit: bundle::Hit) -> Option<Hit> {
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
