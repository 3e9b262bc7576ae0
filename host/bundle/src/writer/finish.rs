//! The end of a run: the manifest, then the archive.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use crate::bundle::lock;
use crate::folder::{make_folders, private_file};
use crate::manifest::unfinished;
use crate::paths::{ERROR_LOG, FINDINGS, PROGRESS_LOG, REPORT};
use crate::records::{Entry, now};
use crate::shrink::{Shrink, ShrinkError};
use crate::stored::{Stored, StoredError};
use crate::{
    Bundle, BundleError, ClusterInfo, FORMAT, FileRecord, HOST, JOURNAL, MANIFEST, Manifest,
    Problem, archive, assemble, findings,
};

pub struct Finished {
    pub manifest: Manifest,
    pub folder: PathBuf,
    pub archive: Option<PathBuf>,
    /// The file that undoes the anonymization.
    pub mapping: Option<PathBuf>,
    /// The archive's own manifest, if it was cut while the folder stayed whole.
    pub cut_archive: Option<Manifest>,
}

impl Bundle {
    /// Writes or replaces a file whose name only the host may use, such as [`crate::FINDINGS`].
    /// Like the run's logs it counts towards no quota, since half of it would be of no use.
    pub fn write_host_file(&self, path: &str, content: &[u8]) -> io::Result<()> {
        if ![FINDINGS, REPORT].contains(&path) || lock(&self.0.journal).is_closed() {
            return Err(io::Error::other(format!("{path} cannot be written now")));
        }
        let redact = |text: &str| self.redact(text).into_owned();
        let as_json = findings::edit_strings(content, |text| Ok(redact(text)))?;
        let content = as_json.unwrap_or_else(|| redact(&String::from_utf8_lossy(content)));
        let draft = self.temp_path();
        let mut file = private_file().open(&draft.0)?;
        file.write_all(content.as_bytes())?;
        fs::rename(&draft.0, self.path().join(path))?;
        self.append(Entry::File(self.host_file(path)?));
        Ok(())
    }

    /// Files that are still open are left out.
    pub fn finish(&self) -> Result<Finished, BundleError> {
        let finished = self.end(|manifest| self.write_out(manifest));
        finished.map_err(|cause| BundleError::Broken {
            path: self.path().to_owned(),
            cause,
        })
    }

    /// The originals get no manifest, so that until they are replaced they cannot pass for the
    /// result, and can be resumed. `context` is the name of the kubeconfig's context.
    pub fn finish_anonymized(&self, context: Option<&str>) -> Result<Finished, BundleError> {
        let finished = self.end(|manifest| {
            let collected = Stored::collected(self.path(), manifest);
            collected
                .anonymize_in(&self.0.folder, context)
                .map_err(|error| match error {
                    StoredError::Write(cause) | StoredError::Unreadable { cause, .. } => cause,
                    other => io::Error::other(other),
                })
        });
        finished.map_err(|cause| BundleError::NotAnonymized {
            path: self.path().to_owned(),
            cause,
        })
    }

    /// Replaces the archive of a finished run with one below `limit`, if it is not. The folder
    /// stays whole, so that nothing is lost and the run can still be resumed.
    pub fn fit_archive(&self, finished: &mut Finished, limit: u64) -> Result<(), BundleError> {
        let Some(archive) = &finished.archive else {
            return Ok(());
        };
        let scratch = self.0.folder.partial();
        let fit = || {
            let whole_bytes = archive.metadata()?.len();
            if whole_bytes < limit {
                return Ok(None);
            }
            make_folders(&scratch)?;
            let shrink = Shrink {
                folder: &finished.folder,
                manifest: &finished.manifest,
                whole_bytes,
                limit,
                scratch: &scratch,
                archive,
            };
            shrink.run().map(|trial| Some(trial.manifest))
        };
        let cut = fit();
        let _ = fs::remove_dir_all(&scratch);
        let path = finished.folder.clone();
        finished.cut_archive = cut.map_err(|error| match error {
            ShrinkError::TooSmall(least_kb) => BundleError::CannotFit { path, least_kb },
            ShrinkError::Io(cause) => BundleError::NotCut { path, cause },
        })?;
        Ok(())
    }

    fn end(
        &self,
        write: impl FnOnce(Manifest) -> io::Result<Finished>,
    ) -> Result<Finished, String> {
        self.explain_incomplete_files();
        lock(&self.0.logs).clear();
        let finished = match self.0.broken.get() {
            Some(cause) => Err(cause.clone()),
            None => self
                .manifest()
                .and_then(write)
                .map_err(|error| error.to_string()),
        };
        let _ = fs::remove_dir_all(self.0.folder.partial());
        finished
    }

    /// No file is incomplete without a problem to say why. One that a resumed run did not touch
    /// keeps the problems that it had.
    fn explain_incomplete_files(&self) {
        let mut unexplained = Vec::new();
        {
            let ledger = &lock(&self.0.journal).ledger;
            for file in unfinished(ledger.files.values()) {
                let concerns = |problem: &&Problem| {
                    let anywhere = problem.node.is_none() || file.node.is_none();
                    problem.plugin == file.plugin && (anywhere || problem.node == file.node)
                };
                if ledger.problems.iter().any(|problem| concerns(&problem)) {
                    continue;
                }
                let before = unexplained.len();
                unexplained.extend(ledger.earlier_problems.iter().filter(concerns).cloned());
                if unexplained.len() == before {
                    unexplained.push(Problem {
                        plugin: file.plugin.clone(),
                        node: file.node.clone(),
                        kind: "cut-short".into(),
                        message: format!("{} was not finished", file.path),
                    });
                }
            }
        }
        for problem in unexplained {
            self.record_problem(problem);
        }
    }

    fn manifest(&self) -> io::Result<Manifest> {
        let ledger = lock(&self.0.journal).close();
        let mut files = ledger.files;
        for name in [PROGRESS_LOG, ERROR_LOG, JOURNAL] {
            files.insert(name.to_owned(), self.host_file(name)?);
        }
        let last_shard_ended = self.0.last_shard_ended.get();
        Ok(Manifest {
            format: FORMAT,
            tool: self.0.info.tool.clone(),
            cluster: ClusterInfo {
                sick_nodes: lock(&self.0.sick_nodes).iter().cloned().collect(),
                ..self.0.info.cluster.clone()
            },
            started: ledger.first_run.map_or_else(|| self.now(), |run| run.time),
            finished: last_shard_ended.cloned().unwrap_or_else(|| self.now()),
            exported: last_shard_ended.map(|_| now()),
            redacted: self.redactor().is_some(),
            anonymized: false,
            plugins: ledger.plugins.into_values().collect(),
            problems: ledger.problems.into_iter().collect(),
            notes: ledger.notes.into_iter().collect(),
            max_size: None,
            cuts: Vec::new(),
            files: files.into_values().collect(),
        })
    }

    fn write_out(&self, manifest: Manifest) -> io::Result<Finished> {
        let draft = self.temp_path();
        manifest.write(private_file().open(&draft.0)?)?;
        fs::rename(&draft.0, self.path().join(MANIFEST))?;

        let destination = self.0.folder.archive();
        if let Some(destination) = destination {
            let pieces = std::mem::take(&mut *lock(&self.0.pieces));
            let packed = archive::pack_folder(self.path(), &manifest, pieces, destination)?;
            fs::rename(&packed.0, destination)?;
        }
        Ok(Finished {
            manifest,
            folder: self.path().to_owned(),
            archive: destination.map(PathBuf::from),
            mapping: None,
            cut_archive: None,
        })
    }

    fn host_file(&self, name: &str) -> io::Result<FileRecord> {
        let digested = assemble::digest(self, &self.path().join(name), name)?;
        self.keep_piece(name, digested.piece);
        Ok(FileRecord {
            path: name.to_owned(),
            bytes: digested.bytes,
            sha256: digested.sha256,
            plugin: HOST.to_owned(),
            complete: true,
            time: self.now(),
            ..FileRecord::default()
        })
    }
}
