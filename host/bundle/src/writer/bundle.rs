//! A bundle that is being collected.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use gather_redact::Redactor;
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};

use crate::archive::Piece;
use crate::folder::private_file;
use crate::journal::Journal;
use crate::paths::{Claims, ERROR_LOG, PROGRESS_LOG, RECORDED, VERSION};
use crate::records::{Entry, spelled};
use crate::spool::TempPath;
use crate::{
    BundleError, FORMAT, FileRecord, Folder, HOST, JobKey, JobRecord, Note, OutputFile, PathError,
    Problem, RunInfo, Scratch, resume,
};

pub struct Options {
    pub redactor: Option<Redactor>,
    pub limits: Limits,
    /// How far the cluster's clock is ahead of this machine's.
    pub clock_skew: SignedDuration,
    /// Called once, when the disk refuses a write.
    pub on_broken: Box<dyn Fn() + Send + Sync>,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub file_bytes: u64,
    pub bundle_bytes: u64,
}

#[derive(Clone, Copy)]
pub enum Log {
    Progress,
    Errors,
}

#[derive(Clone)]
pub struct Bundle(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) folder: Folder,
    pub(crate) info: RunInfo,
    pub(crate) sick_nodes: Mutex<BTreeSet<String>>,
    pub(crate) limits: Limits,
    pub(crate) bytes: AtomicU64,
    pub(crate) journal: Mutex<Journal>,
    pub(crate) claims: Mutex<Claims>,
    pub(crate) pieces: Mutex<HashMap<String, Piece>>,
    /// In the order of [`Log`]; emptied when the bundle is finished.
    pub(crate) logs: Mutex<Vec<std::fs::File>>,
    pub(crate) broken: OnceLock<String>,
    /// Set if this is a merge.
    pub(crate) last_shard_ended: OnceLock<String>,
    kept: Mutex<HashSet<String>>,
    clock_skew: SignedDuration,
    redactor: Option<Redactor>,
    temp_names: AtomicU64,
    on_broken: Box<dyn Fn() + Send + Sync>,
}

impl Bundle {
    pub fn begin(folder: Folder, info: RunInfo, options: Options) -> Result<Self, BundleError> {
        let time = spelled(Timestamp::now() + options.clock_skew);
        Self::begin_at(folder, info, options, time)
    }

    pub(crate) fn begin_at(
        mut folder: Folder,
        mut info: RunInfo,
        options: Options,
        time: String,
    ) -> Result<Self, BundleError> {
        let root = folder.path().to_owned();
        let unwritable = |cause| BundleError::Unwritable {
            path: root.clone(),
            cause,
        };
        if let Some(redactor) = &options.redactor {
            info.cluster.server = redactor.text(&info.cluster.server).into_owned();
        }
        let redacted = options.redactor.is_some();
        let mut journal = folder
            .journal()
            .and_then(Journal::open)
            .map_err(unwritable)?;
        let anonymize = folder.is_to_be_anonymized();
        resume::check_same_run(&root, &journal.ledger, &info, redacted, anonymize)?;
        let earlier = journal.ledger.latest_run.as_ref();
        let earlier_since = earlier.and_then(|run| run.cluster.since_time());
        let run = Entry::Run {
            format: FORMAT,
            time,
            redacted,
            anonymize,
            info: info.clone(),
        };
        journal.append(run).map_err(unwritable)?;
        folder.begin();
        let logs = [PROGRESS_LOG, ERROR_LOG].into_iter();
        let logs = logs.map(|name| private_file().append(true).open(root.join(name)));
        let bundle = Self(Arc::new(Shared {
            logs: Mutex::new(logs.collect::<io::Result<_>>().map_err(unwritable)?),
            folder,
            sick_nodes: Mutex::new(info.cluster.sick_nodes.iter().cloned().collect()),
            info,
            limits: options.limits,
            bytes: AtomicU64::new(0),
            journal: Mutex::new(journal),
            claims: Mutex::default(),
            pieces: Mutex::default(),
            broken: OnceLock::new(),
            last_shard_ended: OnceLock::new(),
            kept: Mutex::default(),
            clock_skew: options.clock_skew,
            redactor: options.redactor,
            temp_names: AtomicU64::new(0),
            on_broken: options.on_broken,
        }));
        if bundle.0.folder.is_resumed() {
            let whole = resume::whole_files(&bundle, earlier_since);
            *lock(&bundle.0.kept) = whole;
        }
        Ok(bundle)
    }

    pub fn path(&self) -> &Path {
        self.0.folder.path()
    }

    /// The time for a record. It is the cluster's, as readers compare it with those in objects.
    pub fn now(&self) -> String {
        spelled(Timestamp::now() + self.0.clock_skew)
    }

    /// What this run has written so far.
    pub fn bytes(&self) -> u64 {
        self.0.bytes.load(Relaxed)
    }

    pub fn kept_files(&self) -> usize {
        lock(&self.0.kept).len()
    }

    /// The files that have their names so far, sorted.
    pub fn settled_files(&self) -> Vec<FileRecord> {
        let journal = lock(&self.0.journal);
        journal.ledger.files.values().cloned().collect()
    }

    /// The problems so far, sorted.
    pub fn problems(&self) -> Vec<Problem> {
        let journal = lock(&self.0.journal);
        journal.ledger.problems.iter().cloned().collect()
    }

    pub fn redactor(&self) -> Option<&Redactor> {
        self.0.redactor.as_ref()
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redactor().map_or(text.into(), |r| r.text(text))
    }

    pub fn create(&self, plugin: &str, path: &str) -> Result<OutputFile, PathError> {
        let path = lock(&self.0.claims).claim(path)?;
        Ok(OutputFile::new(self.clone(), plugin, path))
    }

    /// Like [`Bundle::create`], for a file that takes the place of the plugin's earlier one.
    pub fn recreate(&self, plugin: &str, path: &str) -> Result<OutputFile, PathError> {
        let path = lock(&self.0.claims).reclaim(path)?;
        lock(&self.0.kept).remove(&path);
        Ok(OutputFile::new(self.clone(), plugin, path))
    }

    /// The `version` file that `oc adm must-gather` expects.
    pub fn version_file(&self) -> OutputFile {
        OutputFile::new(self.clone(), HOST, VERSION.into())
    }

    /// A file for what a plugin was given and no other file holds, so that it can be replayed.
    pub fn recording_file(&self, key: &JobKey) -> OutputFile {
        let identity = format!("{:?}", self.redact_key(key.clone()));
        let name = hex::encode(&Sha256::digest(identity)[..8]);
        OutputFile::new(self.clone(), HOST, format!("{RECORDED}{name}"))
    }

    /// The key as it may be written down: a command line can hold a secret.
    pub fn redact_key(&self, key: JobKey) -> JobKey {
        JobKey {
            request: self.redact(&key.request).into_owned(),
            command: key.command.map(|line| self.redact(&line).into_owned()),
            ..key
        }
    }

    pub fn record_start(&self, key: JobKey, node: Option<String>) {
        let (key, time) = (self.redact_key(key), self.now());
        self.append(Entry::Start { key, node, time });
    }

    /// For a job that fed no file; the others are recorded with their file.
    pub fn record_job(&self, job: JobRecord) {
        self.append(Entry::Job(JobRecord {
            key: self.redact_key(job.key),
            message: job.message.map(|text| self.redact(&text).into_owned()),
            ..job
        }));
    }

    /// Gives the problem as it was recorded, or `None` if it was known already.
    pub fn record_problem(&self, mut problem: Problem) -> Option<Problem> {
        problem.message = self.redact(&problem.message).into_owned();
        let known = lock(&self.0.journal).ledger.problems.contains(&problem);
        (!known).then_some(problem).inspect(|problem| {
            self.append(Entry::Problem(problem.clone()));
        })
    }

    pub fn record_note(&self, mut note: Note) -> Option<Note> {
        note.message = self.redact(&note.message).into_owned();
        let known = lock(&self.0.journal).ledger.notes.contains(&note);
        (!known).then_some(note).inspect(|note| {
            self.append(Entry::Note(note.clone()));
        })
    }

    /// These are known only once the plugins have fetched the nodes and pods.
    pub fn record_sick_nodes(&self, nodes: BTreeSet<String>) {
        lock(&self.0.sick_nodes).extend(nodes);
    }

    pub fn record_scratch(&self, scratch: Scratch) {
        self.append(Entry::Scratch(scratch));
    }

    pub fn record_scratch_removed(&self, path: &str) {
        self.append(Entry::ScratchRemoved { path: path.into() });
    }

    pub fn record_survivor(&self, node: &str, process: &str) {
        let (node, process) = (node.to_owned(), self.redact(process).into_owned());
        self.append(Entry::Survivor { node, process });
    }

    /// By node, the processes that outlived SIGKILL in the run that this one resumes.
    pub fn survivors(&self) -> BTreeMap<String, String> {
        lock(&self.0.journal).ledger.survivors.clone()
    }

    /// Folders that this run, or the one that it resumes, may have left in containers.
    pub fn scratch_left(&self) -> Vec<Scratch> {
        let journal = lock(&self.0.journal);
        journal.ledger.scratch.values().cloned().collect()
    }

    pub fn log(&self, log: Log, line: &str) {
        let line = format!("{} {}\n", self.now(), self.redact(line));
        let written = lock(&self.0.logs)
            .get_mut(log as usize)
            .map(|file| file.write_all(line.as_bytes()));
        if let Some(Err(error)) = written {
            self.fail(&error);
        }
    }

    pub(crate) fn append(&self, entry: Entry) {
        // A line after a torn one would be lost with it.
        let appended = (!self.is_broken()).then(|| lock(&self.0.journal).append(entry));
        if let Some(Err(error)) = appended {
            self.fail(&error);
        }
    }

    pub(crate) fn fail(&self, error: &io::Error) {
        if self.0.broken.set(error.to_string()).is_ok() {
            (self.0.on_broken)();
        }
    }

    /// Whether the disk has refused a write, after which nothing more is stored.
    pub fn is_broken(&self) -> bool {
        self.0.broken.get().is_some()
    }

    pub(crate) fn is_kept(&self, path: &str) -> bool {
        lock(&self.0.kept).contains(path)
    }

    /// The size of the file that has this name so far, or 0.
    pub(crate) fn stored_bytes(&self, path: &str) -> u64 {
        let journal = lock(&self.0.journal);
        journal.ledger.files.get(path).map_or(0, |file| file.bytes)
    }

    pub(crate) fn temp_path(&self) -> TempPath {
        let number = self.0.temp_names.fetch_add(1, Relaxed);
        TempPath(self.0.folder.partial().join(number.to_string()))
    }

    pub(crate) fn wants_piece(&self, name: &str, bytes: u64) -> bool {
        self.0.folder.is_archived_as_collected() && Piece::is_worthwhile(name, bytes)
    }

    pub(crate) fn keep_piece(&self, name: &str, piece: Option<Piece>) {
        let mut pieces = lock(&self.0.pieces);
        match piece {
            Some(piece) => pieces.insert(name.to_owned(), piece),
            None => pieces.remove(name),
        };
    }
}

/// A panic elsewhere is no reason to lose the bundle.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
