//! Copies a shard's journal, so that an audit, a replay and `serve` work on the merged bundle.

use std::collections::HashSet;

use super::files::Names;
use crate::format::paths::RECORDED;
use crate::format::{
    Choices, Entry, FileRecord, JobOutcome, JobRecord, ObjectQuery, Output, Request, Shard,
};
use crate::reader::{ReadError, Stored};
use crate::writer::Bundle;

/// Returns this shard's recorded lists that an earlier shard already holds as YAML. `printed` has
/// the queries of those YAML lists, and this shard's are added to it.
pub(super) fn redundant_recordings(
    stored: &Stored,
    printed: &mut HashSet<ObjectQuery>,
) -> Result<HashSet<String>, ReadError> {
    let (mut redundant, mut own) = (HashSet::new(), Vec::new());
    each_entry(stored, |entry| {
        let Entry::Job(job) = entry else { return };
        let Some(file) = job.file.filter(|_| job.outcome == JobOutcome::Ok) else {
            return;
        };
        match job.key.request {
            Request::Get(query, Output::Yaml(None)) => own.push(*query),
            Request::Get(query, Output::Objects)
                if file.starts_with(RECORDED) && printed.contains(&*query) =>
            {
                redundant.insert(file);
            }
            _ => {}
        }
    })?;
    printed.extend(own);
    Ok(redundant)
}

/// Combines the shards' options. They are the first shard's, restricted so that resuming the merged
/// bundle disturbs no node that a shard left alone.
pub(super) fn choices(shards: &[(Shard, Stored)]) -> Result<Option<Box<Choices>>, ReadError> {
    let mut merged: Option<Box<Choices>> = None;
    for (_, stored) in shards {
        let mut latest = None;
        each_entry(stored, |entry| {
            if let Entry::Run { info, .. } = entry {
                latest = info.choices;
            }
        })?;
        let Some(own) = latest else { continue };
        let merged = merged.get_or_insert_with(|| own.clone());
        merged.passive |= own.passive;
        merged.nodes.extend(own.nodes);
        // How a shard was packed does not apply to the merged bundle.
        (merged.no_archive, merged.max_size) = (false, None);
    }
    Ok(merged)
}

pub(super) fn copy(
    bundle: &Bundle,
    shard: Shard,
    stored: &Stored,
    names: &Names,
) -> Result<(), ReadError> {
    let renamed = |file: &FileRecord| {
        let path = names.get(&file.path)?.clone();
        Some(FileRecord {
            path,
            ..file.clone()
        })
    };
    each_entry(stored, |entry| {
        let carried = match entry {
            Entry::Run { time, .. } => Some(Entry::Shard { shard, time }),
            Entry::File(file) => renamed(&file).map(Entry::File),
            Entry::Job(job) => {
                let file = job.file.as_ref().and_then(|path| names.get(path)).cloned();
                let range = job.range.filter(|_| file.is_some());
                Some(Entry::Job(JobRecord { file, range, ..job }))
            }
            // The problems and notes that still apply are taken from the manifest instead.
            Entry::Problem(_) | Entry::Note(_) => None,
            Entry::Export { .. } | Entry::Unknown => None,
            other => Some(other),
        };
        carried.into_iter().for_each(|entry| bundle.0.append(entry));
    })?;
    // The manifest was verified, so its record of a file overrides the journal's.
    for file in stored.manifest().files.iter().filter_map(renamed) {
        let is_known = bundle.0.journal.lock().totals.files.get(&file.path) == Some(&file);
        if !is_known {
            bundle.0.append(Entry::File(file));
        }
    }
    Ok(())
}

fn each_entry(stored: &Stored, mut visit: impl FnMut(Entry)) -> Result<(), ReadError> {
    stored.each_journal_entry(|entry| {
        visit(entry);
        Ok(())
    })
}
