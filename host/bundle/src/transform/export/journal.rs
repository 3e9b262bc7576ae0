//! Rewrites the journal so that it describes the new files.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};

use super::files::Rewritten;
use super::scrub::Scrubber;
use super::stage::Stage;
use crate::format::{Entry, FileRecord, HOST, JOURNAL, Manifest, Problem};
use crate::reader::{ReadError, Stored};
use crate::writer::journal::{now, write_entry};

/// Writes the new journal and returns its record. `files` is keyed by the old paths.
pub(super) fn rewrite(
    source: &Stored,
    manifest: &Manifest,
    files: &HashMap<String, Rewritten>,
    new_problems: &[Problem],
    scrubber: &Scrubber,
    stage: &Stage,
) -> Result<FileRecord, ReadError> {
    let mut output = BufWriter::new(stage.create(JOURNAL)?);
    let mut append = |entry: Entry| write_entry(&mut output, &entry);
    append(Entry::Export {
        time: now(),
        anonymized: manifest.anonymized,
    })?;
    source.each_journal_entry(|entry| {
        carry_over(entry, files, scrubber)?.map_or(Ok(()), &mut append)
    })?;
    for problem in new_problems {
        append(Entry::Problem(problem.clone()))?;
    }
    output.flush()?;
    Ok(stage.describe(FileRecord {
        path: JOURNAL.to_owned(),
        plugin: HOST.to_owned(),
        complete: true,
        time: now(),
        ..FileRecord::default()
    })?)
}

fn carry_over(
    entry: Entry,
    files: &HashMap<String, Rewritten>,
    scrubber: &Scrubber,
) -> io::Result<Option<Entry>> {
    Ok(match entry {
        Entry::Unknown => None,
        Entry::File(old) => match files.get(&old.path) {
            Some(file) if file.old.sha256 == old.sha256 => Some(Entry::File(file.new.clone())),
            // This version of the file was replaced later. Its old digest tells a replay to ignore
            // the ranges before it.
            Some(file) => Some(Entry::File(FileRecord {
                path: file.new.path.clone(),
                ..scrubber.record(&old)?
            })),
            None => None,
        },
        Entry::Job(job) => {
            let file = job.file.as_ref().and_then(|path| files.get(path));
            let mut new = scrubber.record(&job)?;
            new.file = file.map(|file| file.new.path.clone());
            new.range = file.and_then(|file| file.new_range(job.range?));
            if let Some(request) = file.and_then(|file| file.new_request(&job.key.request)) {
                new.key.request.clone_from(request);
            }
            Some(Entry::Job(new))
        }
        other => Some(scrubber.record(&other)?),
    })
}
