//! From bundle to bundle: new rules or anonymization for what has been collected already.

mod files;
mod identities;
mod journal;
mod local_paths;
mod names;
mod ranges;
mod records;
mod scrub;
mod selections;
mod stage;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use gather_redact::Redactor;

use super::{Stored, StoredError};
use crate::{FORMAT, FileRecord, Finished, Folder, JOURNAL, MANIFEST, Manifest, Problem, now};
use files::Rewritten;
use scrub::Scrub;
use stage::Stage;

pub struct Export<'a> {
    pub output: &'a Path,
    pub with_archive: bool,
    pub redactor: Redactor,
    pub anonymize: bool,
    /// The size that the archive must stay below. The folder is cut likewise.
    pub max_size: Option<u64>,
}

impl Stored {
    /// Writes a new bundle. One that differs from its manifest is refused, since the new
    /// manifest would vouch for the difference.
    pub fn export(&self, export: Export<'_>) -> Result<Finished, StoredError> {
        let Export {
            output,
            with_archive,
            redactor,
            anonymize,
            max_size,
        } = export;
        let mut stage = Stage::for_new(output, with_archive, anonymize, &self.path)?;
        stage.max_size = max_size;
        self.check_unchanged()?;
        let anonymizer = anonymize
            .then(|| identities::learn(self, None))
            .transpose()?;
        self.rewrite(
            &Scrub {
                redactor: Some(redactor),
                anonymizer,
            },
            stage,
        )
    }

    /// Replaces a run's files, which are redacted and hashed already, with anonymized ones.
    pub(crate) fn anonymize_in(
        &self,
        folder: &Folder,
        context: Option<&str>,
    ) -> Result<Finished, StoredError> {
        let stage = Stage::replacing(folder, &self.manifest)?;
        let anonymizer = Some(identities::learn(self, context)?);
        self.rewrite(
            &Scrub {
                redactor: None,
                anonymizer,
            },
            stage,
        )
    }

    fn rewrite(&self, scrub: &Scrub, stage: Stage) -> Result<Finished, StoredError> {
        let names = names::choose(&self.manifest, scrub);
        let edges = ranges::edges_by_file(self)?;
        let rewritten = self.read_listed(|old, content| {
            let name = &names[old.path.as_str()];
            let is_journal = old.path == JOURNAL;
            let edges = edges.get(&old.path).cloned().unwrap_or_default();
            (!is_journal)
                .then(|| files::rewrite(old, name, content, edges, scrub, &stage))
                .transpose()
        })?;
        let by_old_path = |file: Rewritten| (file.old.path.clone(), file);
        let rewritten: HashMap<_, _> = rewritten.into_iter().flatten().map(by_old_path).collect();
        let lost = |path: &&&str| **path != JOURNAL && !rewritten.contains_key(**path);
        if let Some(path) = names.keys().find(lost) {
            return Err(StoredError::unreadable(&self.path.join(path))(
                std::io::ErrorKind::NotFound.into(),
            ));
        }

        let mut manifest = self.scrubbed_manifest(scrub)?;
        let new_problems: Vec<Problem> =
            rewritten.values().flat_map(|f| f.problem.clone()).collect();
        let journal = journal::rewrite(self, &manifest, &rewritten, &new_problems, scrub, &stage)?;
        manifest.problems = sorted(manifest.problems.into_iter().chain(new_problems));
        manifest.notes = sorted(manifest.notes);
        manifest.cluster.sick_nodes.sort();
        manifest.cluster.chosen_nodes.sort();
        for (old, new) in self.manifest.cuts.iter().zip(&mut manifest.cuts) {
            if let Some(name) = names.get(old.path.as_str()) {
                new.path.clone_from(name);
            }
        }
        manifest.cuts.sort_by(|a, b| a.path.cmp(&b.path));
        let files = rewritten
            .into_values()
            .map(|file| file.new)
            .chain([journal]);
        manifest.files = files.collect();
        manifest
            .files
            .sort_by(|a: &FileRecord, b| a.path.cmp(&b.path));
        manifest.write(stage.create(MANIFEST)?)?;
        let mapping = scrub
            .anonymizer
            .as_ref()
            .map(|anonymizer| anonymizer.mapping());
        stage.publish(manifest, mapping)
    }

    /// All of the new manifest but its files.
    fn scrubbed_manifest(&self, scrub: &Scrub) -> Result<Manifest, StoredError> {
        let old = &self.manifest;
        Ok(scrub.record(&Manifest {
            format: FORMAT,
            exported: Some(now()),
            redacted: true,
            anonymized: old.anonymized || scrub.anonymizer.is_some(),
            files: Vec::new(),
            ..old.clone()
        })?)
    }
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    BTreeSet::from_iter(items).into_iter().collect()
}
