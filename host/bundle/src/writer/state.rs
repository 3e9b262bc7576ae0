//! The state that a bundle shares with all of its open files.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gather_redact::Redactor;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::archive::Precompressed;
use super::claims::Claims;
use super::digest::{Digested, digest_content};
use super::disk::TempPath;
use super::folder::Folder;
use super::journal::Journal;
use crate::format::{Entry, FileRecord, JobKey, JobRecord, Request, RunInfo, format_time};

#[derive(Clone, Copy)]
pub struct Limits {
    pub file_bytes: u64,
    pub bundle_bytes: u64,
}

pub(crate) struct State {
    pub(crate) folder: Folder,
    pub(crate) info: RunInfo,
    pub(crate) sick_nodes: Mutex<BTreeSet<String>>,
    pub(crate) limits: Limits,
    pub(crate) bytes: AtomicU64,
    pub(crate) journal: Mutex<Journal>,
    pub(crate) claims: Mutex<Claims>,
    pub(crate) precompressed: Mutex<HashMap<String, Precompressed>>,
    /// The run's two log files, in the order of the enum `Log`. Finishing the bundle closes them.
    pub(crate) logs: Mutex<Vec<File>>,
    pub(crate) broken: OnceLock<String>,
    /// The time at which the last shard ended. It is set only for a merge.
    pub(crate) last_shard_ended: OnceLock<String>,
    pub(super) kept: Mutex<HashSet<String>>,
    pub(super) clock_skew: SignedDuration,
    pub(super) redactor: Option<Redactor>,
    pub(super) temp_names: AtomicU64,
    pub(super) on_broken: Box<dyn Fn() + Send + Sync>,
}

impl State {
    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn now(&self) -> String {
        format_time(Timestamp::now() + self.clock_skew)
    }

    pub(crate) fn redactor(&self) -> Option<&Redactor> {
        self.redactor.as_ref()
    }

    pub(crate) fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redactor().map_or(text.into(), |r| r.text(text))
    }

    /// Redacts a request as one text, because a secret is recognised by the words around it.
    pub(crate) fn redact_request(&self, request: &Request) -> Request {
        Request::parse(&self.redact(&request.to_string()))
    }

    pub(crate) fn redact_key(&self, key: JobKey) -> JobKey {
        JobKey {
            request: self.redact_request(&key.request),
            command: key.command.map(|line| self.redact(&line).into_owned()),
            ..key
        }
    }

    pub(crate) fn record_job(&self, job: JobRecord) {
        self.append(Entry::Job(JobRecord {
            key: self.redact_key(job.key),
            message: job.message.map(|text| self.redact(&text).into_owned()),
            ..job
        }));
    }

    pub(crate) fn append(&self, entry: Entry) {
        // After a failed write the last line may be torn, and anything appended to it would be
        // lost.
        let appended = (!self.is_broken()).then(|| self.journal.lock().append(entry));
        if let Some(Err(error)) = appended {
            self.fail(&error);
        }
    }

    /// Lists a file in the journal, and only then gives it its name. A resumed run forgets an entry
    /// that has no file, but would never learn of a file that has no entry.
    pub(crate) fn publish(&self, draft: &TempPath, record: FileRecord) -> io::Result<()> {
        let destination = self.path().join(&record.path);
        let mut journal = self.journal.lock();
        if self.is_broken() || journal.is_closed() {
            return Ok(());
        }
        let published = journal.append(Entry::File(record));
        let published = published.and_then(|()| fs::rename(&draft.0, destination));
        published.inspect_err(|error| self.fail(error))
    }

    pub(crate) fn fail(&self, error: &io::Error) {
        if self.broken.set(error.to_string()).is_ok() {
            (self.on_broken)();
        }
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.broken.get().is_some()
    }

    pub(crate) fn is_kept(&self, path: &str) -> bool {
        self.kept.lock().contains(path)
    }

    /// Returns the size of the file that is stored at `path` so far, or 0.
    pub(crate) fn stored_bytes(&self, path: &str) -> u64 {
        let journal = self.journal.lock();
        journal.totals.files.get(path).map_or(0, |file| file.bytes)
    }

    pub(crate) fn temp_path(&self) -> TempPath {
        let number = self.temp_names.fetch_add(1, Relaxed);
        TempPath(self.folder.partial().join(number.to_string()))
    }

    /// Hashes the file at `source`, and compresses it if it will go into an archive as `name`.
    /// Because this is done while collecting, an interrupted run can write its archive at once.
    pub(crate) fn digest(&self, source: &Path, name: &str) -> io::Result<Digested> {
        let mut file = File::open(source)?;
        let size = file.metadata()?.len();
        let compress =
            self.folder.is_archived_as_collected() && Precompressed::is_worthwhile(name, size);
        digest_content(&mut file, size, compress.then(|| self.temp_path()))
    }

    pub(crate) fn keep_precompressed(&self, name: &str, precompressed: Option<Precompressed>) {
        let mut all = self.precompressed.lock();
        match precompressed {
            Some(precompressed) => all.insert(name.to_owned(), precompressed),
            None => all.remove(name),
        };
    }
}
