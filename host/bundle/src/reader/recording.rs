//! Loads a bundle's jobs together with their output, so that they can be replayed.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use parking_lot::Mutex;

use super::error::ReadError;
use super::stored::Stored;
use crate::format::{Entry, JobOutcome, JobRecord, Manifest};

pub struct Recording {
    manifest: Manifest,
    /// All files of the bundle, one after another, because an archive has no random access.
    content: File,
    jobs: Vec<Recorded>,
}

pub struct Recorded {
    pub job: JobRecord,
    span: Span,
}

enum Span {
    /// The job wrote to no file.
    Nothing,
    Bytes([u64; 2]),
    /// The job's file has since been replaced or rewritten.
    Lost,
}

impl Recording {
    /// Copies the bundle into `scratch`, which must be an empty file with enough room. The caller
    /// must have verified `source`.
    pub fn load(source: &Stored, scratch: File) -> Result<Self, ReadError> {
        let end = Mutex::new(0);
        let places = source.read_listed(|file, content| {
            let mut end = end.lock();
            let start = *end;
            *end += io::copy(content, &mut &scratch)?;
            Ok((file.path.clone(), (file.sha256.clone(), [start, *end])))
        })?;
        let places: HashMap<String, (String, [u64; 2])> = places.into_iter().collect();

        let mut jobs: Vec<Recorded> = Vec::new();
        let mut awaiting_file: HashMap<String, Vec<usize>> = HashMap::new();
        let mut add = |entry: Entry| match entry {
            Entry::Job(job) => {
                let span = job.file.as_ref().map_or(Span::Nothing, |path| {
                    awaiting_file
                        .entry(path.clone())
                        .or_default()
                        .push(jobs.len());
                    Span::Lost
                });
                jobs.push(Recorded { job, span });
            }
            Entry::File(file) => {
                let place = places
                    .get(&file.path)
                    .filter(|place| place.0 == file.sha256);
                for index in awaiting_file.remove(&file.path).unwrap_or_default() {
                    if let (Some(&(_, [start, end])), Some([from, to])) =
                        (place, jobs[index].job.range)
                        && from <= to
                        && to <= end - start
                    {
                        jobs[index].span = Span::Bytes([start + from, start + to]);
                    }
                }
            }
            _ => {}
        };
        source.each_journal_entry(|entry| {
            add(entry);
            Ok(())
        })?;
        jobs.retain(|recorded| !matches!(recorded.span, Span::Lost));
        Ok(Self {
            manifest: source.manifest().clone(),
            content: scratch,
            jobs,
        })
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Returns the jobs in the journal's order, so a later attempt follows an earlier one.
    pub fn jobs(&self) -> &[Recorded] {
        &self.jobs
    }

    pub fn copy(&self, recorded: &Recorded, output: &mut dyn Write) -> io::Result<()> {
        let Span::Bytes([mut position, end]) = recorded.span else {
            return Ok(());
        };
        let mut buffer = vec![0; (end - position).min(64 << 10) as usize];
        while position < end {
            let chunk = &mut buffer[..(end - position).min(64 << 10) as usize];
            self.content.read_exact_at(chunk, position)?;
            output.write_all(chunk)?;
            position += chunk.len() as u64;
        }
        Ok(())
    }
}

impl Recorded {
    /// Returns `false` for a job that succeeded but whose output is in no file of the bundle.
    pub fn is_usable(&self) -> bool {
        matches!(self.span, Span::Bytes(_)) || self.job.outcome != JobOutcome::Ok
    }
}
