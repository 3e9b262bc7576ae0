//! Rewrites one file and its record.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufWriter, Read, Write};

use super::ranges::{Edges, Tracker};
use super::scrub::{Reports, Scrubber};
use super::selections;
use super::stage::Stage;
use crate::format::{FINDINGS, FileRecord, Problem, Request};

pub(super) struct Rewritten {
    pub(super) old: FileRecord,
    pub(super) new: FileRecord,
    /// This is set if the file was complete and the rewrite had to cut it short.
    pub(super) problem: Option<Problem>,
    /// Maps the old offsets at which parts begin or end to the new ones, where those are known.
    offsets: HashMap<u64, u64>,
}

impl Rewritten {
    /// Returns where a job's bytes are in the new file, or `None` if that is not certain.
    pub(super) fn new_range(&self, range: [u64; 2]) -> Option<[u64; 2]> {
        if self.old.sha256 == self.new.sha256 {
            return Some(range);
        }
        let [start, end] = range.map(|offset| self.offsets.get(&offset).copied());
        Some([start?, end?])
    }

    pub(super) fn new_request(&self, request: &Request) -> Option<&Request> {
        let index = self.old.requests.iter().position(|old| old == request)?;
        self.new.requests.get(index)
    }
}

pub(super) fn rewrite(
    old: &FileRecord,
    name: &str,
    content: &mut dyn Read,
    mut edges: Edges,
    scrubber: &Scrubber,
    stage: &Stage,
) -> io::Result<Rewritten> {
    edges.retain(|edge| (1..old.bytes).contains(edge));
    let mut content = Tracker::new(content, edges);
    let mut output = BufWriter::with_capacity(64 << 10, stage.create(name)?);
    let Reports {
        redacted,
        anonymized,
    } = match name {
        FINDINGS => scrubber.findings(&mut content, &mut output)?,
        _ => scrubber.stream(&mut content, &mut output)?,
    };
    output.flush()?;

    let cut = redacted
        .truncated
        .or(anonymized.truncated)
        .filter(|_| old.complete);
    let uninspected = old.uninspected.iter().cloned().chain(redacted.uninspected);
    let mut new = stage.describe(FileRecord {
        path: name.to_owned(),
        complete: old.complete && cut.is_none(),
        redactions: old.redactions.saturating_add(redacted.redactions),
        uninspected: sorted(uninspected.filter(|kind| !anonymized.uninspected.contains(kind))),
        dropped: sorted(old.dropped.iter().chain(&anonymized.uninspected).cloned()),
        ..scrubber.record(old)?
    })?;
    let mut offsets = HashMap::from([(old.bytes, new.bytes), (0, 0)]);
    if new.sha256 != old.sha256 {
        offsets.extend(content.follow(&mut stage.open(name)?)?);
        for request in &mut new.requests {
            selections::renew(request, || stage.open(name))?;
        }
    }
    let problem = cut.map(|reason| Problem {
        plugin: new.plugin.clone(),
        node: new.node.clone(),
        kind: "cut-short".into(),
        message: format!("{name}: {reason}"),
    });
    Ok(Rewritten {
        old: old.clone(),
        new,
        problem,
        offsets,
    })
}

/// Sorts the items and removes duplicates.
pub(super) fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    BTreeSet::from_iter(items).into_iter().collect()
}
