//! Rewrites the journal so that neither a replay nor a resumed run takes a cut file for whole.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::records::Entry;
use crate::stored::each_line;
use crate::{FileRecord, JobRecord, Manifest, now};

/// `cut` has the new record of each file that changed, or `None` if it is left out.
pub(super) fn rewrite(
    source: &Path,
    whole: &Manifest,
    cut: &HashMap<&str, Option<&FileRecord>>,
    output: File,
) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    if whole.exported.is_none() {
        let (time, anonymized) = (now(), whole.anonymized);
        append(&mut output, &Entry::Export { time, anonymized })?;
    }
    let fed_cut_file = |job: &JobRecord| job.file.as_deref().is_some_and(|f| cut.contains_key(f));
    each_line(
        &mut File::open(source)?,
        |line| match serde_json::from_slice(line) {
            Ok(Entry::Job(job)) if fed_cut_file(&job) => {
                append(&mut output, &Entry::Job(JobRecord { range: None, ..job }))
            }
            Ok(Entry::File(file)) => match cut.get(file.path.as_str()) {
                Some(Some(new)) => append(&mut output, &Entry::File(FileRecord::clone(new))),
                Some(None) => Ok(()),
                None => output.write_all(line),
            },
            _ => output.write_all(line),
        },
    )?;
    output.flush()
}

fn append(output: &mut impl Write, entry: &Entry) -> io::Result<()> {
    serde_json::to_writer(&mut *output, entry)?;
    output.write_all(b"\n")
}
