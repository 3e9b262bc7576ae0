//! One job's part of a file.

use std::io::{self, Write};
use std::sync::Arc;

use gather_redact::{Report, Stream};
use parking_lot::Mutex;

use super::content::{Draft, Part, Share};
use super::pending::PendingFile;
use super::spool::Spool;
use crate::format::JobRecord;

/// A writer for one job's part of a file. If it is dropped without [`Section::finish`], the file is
/// incomplete.
pub struct Section {
    file: Arc<PendingFile>,
    index: usize,
    writing: Option<Attempt>,
    sealed: Option<Box<Draft>>,
    /// The attempts that failed, oldest first. They do not count towards the size limits.
    set_aside: Vec<Draft>,
    redactions: u64,
}

struct Attempt {
    /// The spool is shared with `redactor`, so that its bytes are not lost if the redactor fails.
    spool: SharedSpool,
    redactor: Option<Box<Stream<SharedSpool>>>,
}

#[derive(Clone)]
struct SharedSpool(Arc<Mutex<Option<Spool>>>);

impl Section {
    pub(crate) fn append_to(file: &Arc<PendingFile>) -> Self {
        Self {
            file: file.clone(),
            index: file.add_part(),
            writing: None,
            sealed: None,
            set_aside: Vec::new(),
            redactions: 0,
        }
    }

    /// Counts values that were masked in objects before those were printed here.
    pub fn add_redactions(&mut self, count: u64) {
        self.redactions += count;
    }

    /// Returns what is known so far about which run the section's file belongs to.
    pub fn share(&self) -> Share {
        self.file.share()
    }

    pub fn learn(&self, share: Share) {
        self.file.learn(share);
    }

    /// Declares that the section holds a container's log, so the lines of every attempt must be
    /// kept.
    pub fn expect_log(&self) {
        self.file.expect_log();
    }

    /// Ends an attempt. Fails if not all that was written could be kept.
    pub fn seal(&mut self) -> io::Result<()> {
        let Some(attempt) = self.writing.take() else {
            return Ok(());
        };
        let redacted = attempt.redactor.map(|stream| stream.finish());
        let (report, mut result) = match redacted.transpose() {
            Ok(finished) => (finished.map(|(_, r)| r).unwrap_or_default(), Ok(())),
            Err(error) => (Report::default(), Err(error)),
        };
        if let Some(reason) = &report.truncated {
            result = Err(io::Error::new(io::ErrorKind::InvalidData, reason.clone()));
        }
        if let Some(mut spool) = attempt.spool.0.lock().take() {
            result = spool.close().and(result);
            self.sealed = Some(Box::new(Draft { spool, report }));
        }
        result
    }

    pub fn sealed_bytes(&self) -> u64 {
        self.sealed.as_ref().map_or(0, |draft| draft.spool.len())
    }

    /// Sets a failed attempt aside, so that the next write starts from nothing.
    pub fn restart(&mut self) {
        let _ = self.seal();
        if let Some(mut draft) = self.sealed.take() {
            draft.spool.refund();
            self.set_aside.push(*draft);
        }
    }

    /// Ends the section. The last one to end assembles the file, so this can take as long as
    /// copying it.
    pub fn finish(mut self, job: Option<JobRecord>, whole: bool) {
        let whole = self.seal().is_ok() && whole;
        // A log can vanish between two attempts. What the first one fetched is then all there is.
        let whole = whole && (self.sealed.is_some() || self.set_aside.is_empty());
        if !whole {
            self.restart();
            let attempts = 0..self.set_aside.len();
            let longest = attempts.max_by_key(|index| self.set_aside[*index].spool.len());
            self.sealed = longest.map(|index| Box::new(self.set_aside.remove(index)));
        }
        if let Some(draft) = &mut self.sealed {
            draft.spool.charge();
            draft.report.redactions += self.redactions;
        }
        let part = Part {
            draft: self.sealed,
            set_aside: self.set_aside,
            job: job.map(Box::new),
            whole,
        };
        self.file.fill(self.index, part);
    }
}

impl Write for Section {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let attempt = self.writing.get_or_insert_with(|| {
            let spool = SharedSpool(Arc::new(Mutex::new(Some(self.file.new_spool()))));
            let redactor = self.file.redactor();
            let redactor = redactor.map(|redactor| Box::new(redactor.stream(spool.clone())));
            Attempt { spool, redactor }
        });
        match &mut attempt.redactor {
            Some(stream) => stream.write(bytes),
            None => attempt.spool.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Write for SharedSpool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.lock().as_mut() {
            Some(spool) => spool.write(bytes),
            None => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
