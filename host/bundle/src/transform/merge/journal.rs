//! Carries a shard's journal over, so that audit, replay and `serve` work on the whole.

use std::collections::HashSet;

use super::files::Names;
use crate::format::paths::RECORDED;
use crate::format::{
    Choices, Entry, FileRecord, JobOutcome, JobRecord, ObjectQuery, Output, Request, Shard,
};
use crate::reader::{ReadError, Stored};
use crate::writer::Bundle;

/// Every shard records the lists that it read, also those that an earlier one holds as YAML.
/// `printed` gains the requests for the lists that this one holds so.
pub(super) fn recordings_made_needless(
    stored: &Stored,
    printed: &mut HashSet<ObjectQuery>,
) -> Result<HashSet<String>, ReadError> {
    let (mut needless, mut own) = (HashSet::new(), Vec::new());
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
                needless.insert(file);
            }
            _ => {}
        }
    })?;
    printed.extend(own);
    Ok(needless)
}

/// The first shard's choices, narrowed so that resuming the whole disturbs no node that was spared.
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
        // A shard's packing says nothing of the whole's.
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
            // Those that still hold are taken from the manifest.
            Entry::Problem(_) | Entry::Note(_) => None,
            Entry::Export { .. } | Entry::Unknown => None,
            other => Some(other),
        };
        carried.into_iter().for_each(|entry| bundle.0.append(entry));
    })?;
    // The manifest was verified, so it has the last word on each file.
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
