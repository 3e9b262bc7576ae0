//! Rewrites the journal so that it tells the truth about the new files.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};

use super::files::Rewritten;
use super::scrub::Scrub;
use super::stage::Stage;
use crate::records::Entry;
use crate::stored::{Stored, StoredError, each_line};
use crate::{FileRecord, HOST, JOURNAL, Manifest, Problem, now};

/// `files` are by their old paths.
pub(super) fn rewrite(
    source: &Stored,
    manifest: &Manifest,
    files: &HashMap<String, Rewritten>,
    new_problems: &[Problem],
    scrub: &Scrub,
    stage: &Stage,
) -> Result<FileRecord, StoredError> {
    let mut output = BufWriter::new(stage.create(JOURNAL)?);
    let mut append = |entry: Entry| {
        serde_json::to_writer(&mut output, &entry)?;
        output.write_all(b"\n")
    };
    append(Entry::Export {
        time: now(),
        anonymized: manifest.anonymized,
    })?;
    source.read(JOURNAL, |content| {
        each_line(content, |line| match serde_json::from_slice(line) {
            Ok(entry) => carry_over(entry, files, scrub)?.map_or(Ok(()), &mut append),
            // As when a run is resumed, a torn line says nothing.
            Err(_) => Ok(()),
        })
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
    scrub: &Scrub,
) -> io::Result<Option<Entry>> {
    Ok(match entry {
        Entry::Unknown => None,
        Entry::File(old) => match files.get(&old.path) {
            Some(file) if file.old.sha256 == old.sha256 => Some(Entry::File(file.new.clone())),
            // Its digest tells a replay that the ranges before it are those of a replaced file.
            Some(file) => Some(Entry::File(FileRecord {
                path: file.new.path.clone(),
                ..scrub.record(&old)?
            })),
            None => None,
        },
        Entry::Job(job) => {
            let file = job.file.as_ref().and_then(|path| files.get(path));
            let mut new = scrub.record(&job)?;
            new.file = file.map(|file| file.new.path.clone());
            new.range = file.and_then(|file| file.new_range(job.range?));
            if let Some(request) = file.and_then(|file| file.new_request(&job.key.request)) {
                new.key.request.clone_from(request);
            }
            Some(Entry::Job(new))
        }
        other => Some(scrub.record(&other)?),
    })
}
