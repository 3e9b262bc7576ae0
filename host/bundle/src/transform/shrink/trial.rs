//! Writes the archive that a plan leads to, so that it can be measured.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::iter::{ParallelBridge, ParallelIterator};

use super::journal;
use super::logs::Remaining;
use super::survey::Item;
use crate::format::{Cut, FileRecord, JOURNAL, Kept, MANIFEST, Manifest};
use crate::writer::archive::{self, Member, Precompressed};
use crate::writer::digest::digest_content;
use crate::writer::disk::{TempPath, private_file};
use crate::writer::journal::now;
use crate::writer::write_manifest;

pub(super) struct TrialBuilder<'a> {
    pub(super) folder: &'a Path,
    pub(super) whole: &'a Manifest,
    pub(super) items: &'a [Item<'a>],
    pub(super) limit: u64,
    pub(super) scratch: TempNames<'a>,
    /// A cache, keyed by item and share. Most shares are the same from one trial to the next.
    pub(super) versions: HashMap<(usize, u64), Option<Version>>,
}

/// Hands out names for temporary files, in a folder that the caller removes.
pub(super) struct TempNames<'a>(pub(super) &'a Path, pub(super) AtomicU64);

/// A file as it goes into a trial archive.
pub(super) struct Version {
    record: FileRecord,
    source: PathBuf,
    precompressed: Option<Precompressed>,
    /// Which part was kept. It is `None` if the file is whole.
    kept: Option<Kept>,
}

pub(crate) struct Trial {
    pub(crate) manifest: Manifest,
    /// The name and location of each file that differs from the whole bundle's, including the
    /// manifest.
    pub(crate) changed: Vec<(String, PathBuf)>,
}

impl TrialBuilder<'_> {
    /// Writes the archive for `shares` under a temporary name, and returns it with the trial.
    pub(super) fn pack(&mut self, shares: &[u64], archive: &Path) -> io::Result<(Trial, TempPath)> {
        self.prepare(shares)?;
        let keys = shares.iter().copied().enumerate();
        let mut versions = Vec::new();
        let mut cut = HashMap::new();
        let earlier = self.whole.cuts.iter();
        let mut cuts: BTreeMap<&str, Cut> = earlier.map(|c| (&*c.path, c.clone())).collect();
        for (item, version) in self.items.iter().zip(keys.map(|key| &self.versions[&key])) {
            versions.extend(version);
            if let Some(kept) = version.as_ref().map_or(Some(Kept::Nothing), |v| v.kept) {
                let path = item.file.path.as_str();
                cut.insert(path, version.as_ref().map(|version| &version.record));
                let new = || Cut {
                    path: path.to_owned(),
                    node: item.node.map(str::to_owned),
                    bytes: item.file.bytes,
                    kept,
                };
                cuts.entry(path).or_insert_with(new).kept = kept;
            }
        }

        let listed = versions.iter().position(|v| v.record.path == JOURNAL);
        let journal = listed.map(|index| self.journal(versions[index], &cut));
        let journal = journal.transpose()?;
        if let Some((index, journal)) = listed.zip(journal.as_ref()) {
            versions[index] = journal;
        }
        let manifest = Manifest {
            exported: self.whole.exported.clone().or_else(|| Some(now())),
            max_size: Some(self.limit),
            cuts: cuts.into_values().collect(),
            files: versions.iter().map(|v| v.record.clone()).collect(),
            ..self.whole.clone()
        };
        let manifest_path = self.scratch.path();
        write_manifest(&manifest, private_file().open(&manifest_path)?)?;

        let first = Member {
            name: MANIFEST,
            source: manifest_path.clone(),
            precompressed: None,
        };
        let members = versions.iter().map(|version| Member {
            name: &version.record.path,
            source: version.source.clone(),
            precompressed: version.precompressed.as_ref(),
        });
        let packed = archive::pack(self.folder, [first].into_iter().chain(members), archive)?;
        let is_changed = |v: &&&Version| v.kept.is_some() || v.record.path == JOURNAL;
        let changed = versions.iter().filter(is_changed);
        let changed = changed.map(|version| (version.record.path.clone(), version.source.clone()));
        let changed = changed.chain([(MANIFEST.into(), manifest_path)]).collect();
        Ok((Trial { manifest, changed }, packed))
    }

    fn prepare(&mut self, shares: &[u64]) -> io::Result<()> {
        let keys = shares.iter().copied().enumerate();
        let mut new: Vec<_> = keys.filter(|k| !self.versions.contains_key(k)).collect();
        new.sort_by_key(|&(_, share)| Reverse(share));
        // `par_bridge` takes the items in order, so the largest start first.
        let made = new.into_iter().par_bridge().map(|(index, share)| {
            let version = self.version(&self.items[index], share)?;
            io::Result::Ok(((index, share), version))
        });
        let made = made.collect::<io::Result<Vec<_>>>()?;
        self.versions.extend(made);
        Ok(())
    }

    fn version(&self, item: &Item<'_>, share: u64) -> io::Result<Option<Version>> {
        let whole = || {
            self.describe(item.file, item.source.clone(), None)
                .map(Some)
        };
        match &item.log {
            _ if share == item.cost => whole(),
            Some(log) if share > 0 || log.is_cited() => {
                let (path, fraction) = (self.scratch.path(), share as f64 / item.cost as f64);
                match log.cut(&item.source, fraction, private_file().open(&path)?)? {
                    Remaining::All => whole(),
                    Remaining::Some => self.describe(item.file, path, Some(log.kept)).map(Some),
                    Remaining::Nothing => Ok(None),
                }
            }
            _ => Ok(None),
        }
    }

    fn journal(
        &self,
        old: &Version,
        cut: &HashMap<&str, Option<&FileRecord>>,
    ) -> io::Result<Version> {
        let path = self.scratch.path();
        journal::rewrite(&old.source, self.whole, cut, private_file().open(&path)?)?;
        self.describe(&old.record, path, None)
    }

    fn describe(
        &self,
        old: &FileRecord,
        source: PathBuf,
        kept: Option<Kept>,
    ) -> io::Result<Version> {
        let mut file = File::open(&source)?;
        let size = file.metadata()?.len();
        let precompressed =
            Precompressed::is_worthwhile(&old.path, size).then(|| TempPath(self.scratch.path()));
        let digested = digest_content(&mut file, size, precompressed)?;
        Ok(Version {
            record: FileRecord {
                bytes: digested.bytes,
                sha256: digested.sha256,
                complete: old.complete && kept.is_none(),
                ..old.clone()
            },
            source,
            precompressed: digested.precompressed,
            kept,
        })
    }
}

impl TempNames<'_> {
    fn path(&self) -> PathBuf {
        let number = self.1.fetch_add(1, Relaxed);
        self.0.join(format!("shrink-{number}"))
    }
}
