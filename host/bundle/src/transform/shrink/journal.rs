//! Rewrites the journal so that neither a replay nor a resumed run mistakes a cut file for a whole
//! one.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::format::{Entry, FileRecord, JobRecord, Manifest};
use crate::reader::journal::{Line, lines};
use crate::writer::journal::{now, write_entry};

/// Writes the new journal. `cut` has the new record of each file that changed, or `None` for one
/// that is left out.
pub(super) fn rewrite(
    source: &Path,
    whole: &Manifest,
    cut: &HashMap<&str, Option<&FileRecord>>,
    output: File,
) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    if whole.exported.is_none() {
        let (time, anonymized) = (now(), whole.anonymized);
        write_entry(&mut output, &Entry::Export { time, anonymized })?;
    }
    let fed_cut_file = |job: &JobRecord| job.file.as_deref().is_some_and(|f| cut.contains_key(f));
    for line in lines(File::open(source)?) {
        let Line { bytes, entry } = line?;
        match entry {
            Some(Entry::Job(job)) if fed_cut_file(&job) => {
                write_entry(&mut output, &Entry::Job(JobRecord { range: None, ..job }))?;
            }
            Some(Entry::File(file)) => match cut.get(file.path.as_str()) {
                Some(Some(new)) => write_entry(&mut output, &Entry::File(FileRecord::clone(new)))?,
                Some(None) => {}
                None => output.write_all(&bytes)?,
            },
            _ => output.write_all(&bytes)?,
        }
    }
    output.flush()
}
