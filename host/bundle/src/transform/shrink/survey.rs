//! Ranks each file, decides how it can be cut, and estimates how much room it takes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use super::findings::Findings;
use super::logs::Log;
use crate::format::paths::{RECORDED, is_compressed, is_host_file, node_folder};
use crate::format::{FileRecord, Kept, Manifest};
use crate::writer::archive::LEVEL;
use crate::writer::deflate::Segment;

const SAMPLE_BYTES: u64 = 64 << 10;
/// The compressed size of a file's tar header and its records in the manifest and the journal.
const RECORD_BYTES: u64 = 150;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rank {
    /// Files that are never cut.
    Fixed,
    /// The cluster's objects, and the logs that serious findings cite.
    Core,
    Sick,
    /// Large files that belong to no node: the operator's logs and profiles, and what only a replay
    /// needs.
    Shared,
    Healthy,
}

pub(super) struct Item<'a> {
    pub(super) file: &'a FileRecord,
    pub(super) source: PathBuf,
    pub(super) node: Option<&'a str>,
    pub(super) rank: Rank,
    /// How to cut the file. It is `None` for a file that is kept whole or not at all.
    pub(super) log: Option<Log>,
    /// An estimate of the bytes that the file adds to the archive.
    pub(super) cost: u64,
}

/// Returns one item for each file, sorted by path.
pub(super) fn items<'a>(folder: &Path, manifest: &'a Manifest) -> io::Result<Vec<Item<'a>>> {
    let findings = Findings::read(folder, manifest)?;
    let with_problems = manifest.problems.iter().flat_map(|problem| &problem.node);
    let sick = manifest.cluster.sick_nodes.iter().chain(&findings.nodes);
    let sick: HashSet<&str> = sick.chain(with_problems).map(String::as_str).collect();
    // A pod's description has no node, so it takes the node of the log with the same stem.
    let by_stem = |file: &'a FileRecord| Some((stem(file), own_node(file)?));
    let nodes: HashMap<&str, &str> = manifest.files.iter().filter_map(by_stem).collect();

    let items = manifest.files.par_iter().map(|file| {
        let source = folder.join(&file.path);
        let node = own_node(file).or_else(|| nodes.get(stem(file)).copied());
        let cited = findings.cited.get(&file.path);
        let mut rank = match node {
            _ if cited.is_some_and(|cited| cited.is_serious) => Rank::Core,
            Some(node) if sick.contains(node) => Rank::Sick,
            Some(_) => Rank::Healthy,
            None if is_bulk(file) => Rank::Shared,
            None => Rank::Core,
        };
        let lines = cited.map_or_else(BTreeSet::new, |cited| cited.lines.clone());
        let log = match end_to_keep(&file.path) {
            Some(kept) => Log::of_text(&source, kept, lines)?,
            None => None,
        };
        if is_host_file(&file.path) || file.bytes == 0 || (cited.is_some() && log.is_none()) {
            rank = Rank::Fixed;
        }
        io::Result::Ok(Item {
            cost: compressed_bytes(&source, file)? + RECORD_BYTES,
            file,
            source,
            node,
            rank,
            log,
        })
    });
    let mut items = items.collect::<io::Result<Vec<_>>>()?;
    items.sort_by_key(|item| &item.file.path);
    Ok(items)
}

/// Returns the node that a file is about. The operator's log comes from a node too, but does not
/// count, because it is not named after the node or a pod there.
fn own_node(file: &FileRecord) -> Option<&str> {
    let mut names = file.node.iter().chain(&file.pod);
    let is_its_own = file.path.starts_with(RECORDED) || names.any(|name| file.path.contains(name));
    node_folder(&file.path).or(file.node.as_deref().filter(|_| is_its_own))
}

fn stem(file: &FileRecord) -> &str {
    let path = file.path.as_str();
    path.rsplit_once('.').map_or(path, |(stem, _)| stem)
}

fn is_bulk(file: &FileRecord) -> bool {
    let path = &file.path;
    file.node.is_some()
        || path.starts_with(RECORDED)
        || path.ends_with(".log")
        || is_compressed(path)
}

/// Returns which end of a log to keep. A bug report keeps its start, because it is not in time
/// order and ends in dumps.
fn end_to_keep(path: &str) -> Option<Kept> {
    if !path.trim_end_matches(".gz").ends_with(".log") {
        None
    } else if path.contains("bug-report") {
        Some(Kept::FirstLines)
    } else {
        Some(Kept::NewestLines)
    }
}

/// Estimates the compressed size from a sample at the file's end, which is the part of a log that
/// is kept.
fn compressed_bytes(source: &Path, file: &FileRecord) -> io::Result<u64> {
    if is_compressed(&file.path) {
        return Ok(file.bytes);
    }
    let (mut content, mut sample) = (File::open(source)?, Vec::new());
    content.seek(SeekFrom::Start(file.bytes.saturating_sub(SAMPLE_BYTES)))?;
    content.take(SAMPLE_BYTES).read_to_end(&mut sample)?;
    let mut segment = Segment::new(Vec::new(), LEVEL);
    segment.write_all(&sample)?;
    segment.end()?;
    Ok(segment.output().len() as u64 * file.bytes / sample.len().max(1) as u64)
}
