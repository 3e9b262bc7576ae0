//! A bundle that is being collected.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use gather_redact::Redactor;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::claims::PathError;
use super::disk::private_file;
use super::error::WriteError;
use super::file::OutputFile;
use super::folder::Folder;
use super::journal::Journal;
use super::resume;
use super::state::{Limits, State};
use crate::format::paths::{ERROR_LOG, PROGRESS_LOG, VERSION};
use crate::format::{
    Entry, FORMAT, FileRecord, HOST, JobKey, JobRecord, Note, Problem, RunInfo, Scratch,
    format_time,
};

pub struct Options {
    pub redactor: Option<Redactor>,
    pub limits: Limits,
    /// How far the cluster's clock is ahead of this machine's.
    pub clock_skew: SignedDuration,
    /// This is called once, when a write to the disk first fails.
    pub on_broken: Box<dyn Fn() + Send + Sync>,
}

#[derive(Clone, Copy)]
pub enum Log {
    Progress,
    Errors,
}

#[derive(Clone)]
pub struct Bundle(pub(crate) Arc<State>);

impl Bundle {
    pub fn begin(folder: Folder, info: RunInfo, options: Options) -> Result<Self, WriteError> {
        let time = format_time(Timestamp::now() + options.clock_skew);
        Self::begin_at(folder, info, options, time)
    }

    pub(crate) fn begin_at(
        mut folder: Folder,
        mut info: RunInfo,
        options: Options,
        time: String,
    ) -> Result<Self, WriteError> {
        let root = folder.path().to_owned();
        let unwritable = |cause| WriteError::Unwritable {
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
        resume::check_same_run(&root, &journal.totals, &info, redacted, anonymize)?;
        let earlier = journal.totals.latest_run.as_ref();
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
        let bundle = Self(Arc::new(State {
            logs: Mutex::new(logs.collect::<io::Result<_>>().map_err(unwritable)?),
            folder,
            sick_nodes: Mutex::new(info.cluster.sick_nodes.iter().cloned().collect()),
            info,
            limits: options.limits,
            bytes: AtomicU64::new(0),
            journal: Mutex::new(journal),
            claims: Mutex::default(),
            precompressed: Mutex::default(),
            broken: OnceLock::new(),
            last_shard_ended: OnceLock::new(),
            kept: Mutex::default(),
            clock_skew: options.clock_skew,
            redactor: options.redactor,
            temp_names: AtomicU64::new(0),
            on_broken: options.on_broken,
        }));
        if bundle.0.folder.is_resumed() {
            let whole = resume::whole_files(&bundle.0, earlier_since);
            *bundle.0.kept.lock() = whole;
        }
        Ok(bundle)
    }

    pub fn path(&self) -> &Path {
        self.0.folder.path()
    }

    /// Returns the time for a record. It uses the cluster's clock, because readers compare it with
    /// the times in objects.
    pub fn now(&self) -> String {
        self.0.now()
    }

    /// Returns how many bytes this run has written so far.
    pub fn bytes(&self) -> u64 {
        self.0.bytes.load(Relaxed)
    }

    pub fn kept_files(&self) -> usize {
        self.0.kept.lock().len()
    }

    /// Returns the files that are stored under their final names so far, sorted.
    pub fn settled_files(&self) -> Vec<FileRecord> {
        let journal = self.0.journal.lock();
        journal.totals.files.values().cloned().collect()
    }

    /// Returns the problems so far, sorted.
    pub fn problems(&self) -> Vec<Problem> {
        let journal = self.0.journal.lock();
        journal.totals.problems.iter().cloned().collect()
    }

    pub fn redactor(&self) -> Option<&Redactor> {
        self.0.redactor()
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.redact(text)
    }

    pub fn create(&self, plugin: &str, path: &str) -> Result<OutputFile, PathError> {
        let path = self.0.claims.lock().claim(path)?;
        Ok(OutputFile::new(self.0.clone(), plugin, path))
    }

    /// Like [`Bundle::create`], but replaces the file that the plugin wrote at this path earlier.
    pub fn recreate(&self, plugin: &str, path: &str) -> Result<OutputFile, PathError> {
        let path = self.0.claims.lock().reclaim(path)?;
        self.0.kept.lock().remove(&path);
        Ok(OutputFile::new(self.0.clone(), plugin, path))
    }

    /// Creates the `version` file that `oc adm must-gather` expects.
    pub fn version_file(&self) -> OutputFile {
        OutputFile::new(self.0.clone(), HOST, VERSION.into())
    }

    /// Creates a file for an answer that went to a plugin and into no other file, so that it can be
    /// replayed.
    pub fn recording_file(&self, key: &JobKey) -> OutputFile {
        let path = self.redact_key(key.clone()).recording_path();
        OutputFile::new(self.0.clone(), HOST, path)
    }

    /// Returns the key as it may be stored, since a command line can hold a secret.
    pub fn redact_key(&self, key: JobKey) -> JobKey {
        self.0.redact_key(key)
    }

    pub fn record_start(&self, key: JobKey, node: Option<String>) {
        let (key, time) = (self.redact_key(key), self.now());
        self.0.append(Entry::Start { key, node, time });
    }

    /// Records a job that wrote to no file. The other jobs are recorded with their file.
    pub fn record_job(&self, job: JobRecord) {
        self.0.record_job(job);
    }

    /// Returns the problem as it was recorded, or `None` if it was already known.
    pub fn record_problem(&self, mut problem: Problem) -> Option<Problem> {
        problem.message = self.redact(&problem.message).into_owned();
        let known = self.0.journal.lock().totals.problems.contains(&problem);
        (!known).then_some(problem).inspect(|problem| {
            self.0.append(Entry::Problem(problem.clone()));
        })
    }

    pub fn record_note(&self, mut note: Note) -> Option<Note> {
        note.message = self.redact(&note.message).into_owned();
        let known = self.0.journal.lock().totals.notes.contains(&note);
        (!known).then_some(note).inspect(|note| {
            self.0.append(Entry::Note(note.clone()));
        })
    }

    /// Adds unhealthy nodes, which are known only once the plugins have fetched the nodes and pods.
    pub fn record_sick_nodes(&self, nodes: BTreeSet<String>) {
        self.0.sick_nodes.lock().extend(nodes);
    }

    pub fn record_scratch(&self, scratch: Scratch) {
        self.0.append(Entry::Scratch(scratch));
    }

    pub fn record_scratch_removed(&self, path: &str) {
        self.0.append(Entry::ScratchRemoved { path: path.into() });
    }

    pub fn record_survivor(&self, node: &str, process: &str) {
        let (node, process) = (node.to_owned(), self.redact(process).into_owned());
        self.0.append(Entry::Survivor { node, process });
    }

    /// Returns, by node, the processes that outlived SIGKILL in the run that this one resumes.
    pub fn survivors(&self) -> BTreeMap<String, String> {
        self.0.journal.lock().totals.survivors.clone()
    }

    /// Returns the folders that this run, or the one that it resumes, may have left in containers.
    pub fn scratch_left(&self) -> Vec<Scratch> {
        let journal = self.0.journal.lock();
        journal.totals.scratch.values().cloned().collect()
    }

    pub fn log(&self, log: Log, line: &str) {
        let line = format!("{} {}\n", self.now(), self.redact(line));
        let written = self
            .0
            .logs
            .lock()
            .get_mut(log as usize)
            .map(|file| file.write_all(line.as_bytes()));
        if let Some(Err(error)) = written {
            self.0.fail(&error);
        }
    }

    /// Returns whether a write to the disk has failed. Nothing more is stored after that.
    pub fn is_broken(&self) -> bool {
        self.0.is_broken()
    }
}
