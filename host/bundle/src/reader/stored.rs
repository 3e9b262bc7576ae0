//! Bundles that exist already, as folders or archives. They may come from anyone, so they are
//! read as streams, nothing is unpacked, and no name in them is followed.

mod archive;
mod entry;
mod error;
mod export;
mod folder;
mod manifest;
mod recording;
mod verify;

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow::{Break, Continue};
use std::path::{Path, PathBuf};

pub use archive::walk as walk_archive;
pub use entry::{Entry, Flow, Oddity, Visit, is_litter};
pub use error::StoredError;
pub use export::Export;
pub use recording::{Recorded, Recording};
pub use verify::{Difference, Mismatch};

use crate::{FileRecord, JOURNAL, MANIFEST, Manifest};

/// A cluster of 5000 nodes gives about 150,000 files.
const MAX_ENTRIES: usize = 1_000_000;
const MAX_LINE_BYTES: u64 = 16 << 20;

pub struct Stored {
    path: PathBuf,
    form: Form,
    manifest: Manifest,
}

enum Form {
    Folder,
    /// `top` ends in a slash, or is empty if the folder was packed from within.
    Archive {
        top: String,
    },
}

impl Stored {
    /// Reads the manifest and nothing more; [`Stored::verify`] tells whether it is true.
    pub fn open(path: &Path) -> Result<Self, StoredError> {
        let metadata = path.metadata().map_err(StoredError::unreadable(path))?;
        let (form, manifest) = if metadata.is_dir() {
            (Form::Folder, manifest_of_folder(path)?)
        } else if metadata.is_file() {
            let (top, manifest) = manifest_of_archive(path)?;
            (Form::Archive { top }, manifest)
        } else {
            return Err(StoredError::NotAnArchive(path.into()));
        };
        Ok(Self {
            path: path.into(),
            form,
            manifest,
        })
    }

    /// A run's own folder, whose manifest is not written.
    pub(crate) fn collected(folder: &Path, manifest: Manifest) -> Self {
        Self {
            path: folder.into(),
            form: Form::Folder,
            manifest,
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Visits all but folders, listed in the manifest or not, in the order in which it is stored.
    pub fn walk(&self, mut visit: impl FnMut(&str, Entry<'_>) -> Flow) -> Result<(), StoredError> {
        match &self.form {
            Form::Folder => folder::walk(&self.path, &mut visit),
            Form::Archive { top } => archive::walk(&self.path, &mut |name, entry| match (
                name.strip_prefix(top),
                entry,
            ) {
                (Some(name), entry) => visit(name, entry),
                (None, Entry::File(_)) if entry::is_litter(name) => Ok(Continue(())),
                (None, Entry::File(_)) => visit(name, Entry::Odd(Oddity::Outside)),
                (None, odd) => visit(name, odd),
            }),
        }
    }

    /// Reads one file, if it is there.
    pub fn read<T>(
        &self,
        name: &str,
        mut read: impl FnMut(&mut dyn Read) -> io::Result<T>,
    ) -> Result<Option<T>, StoredError> {
        if let Form::Folder = self.form {
            let file = folder::open(&self.path, name)?;
            return Ok(file.map(|mut file| read(&mut file)).transpose()?);
        }
        let mut found = None;
        self.walk(|path, entry| match entry {
            Entry::File(content) if path == name => {
                found = Some(read(content)?);
                Ok(Break(()))
            }
            _ => Ok(Continue(())),
        })?;
        Ok(found)
    }

    /// Reads the listed files that are there, in no fixed order: a folder's on all cores.
    pub fn read_listed<T: Send>(
        &self,
        read: impl Fn(&FileRecord, &mut dyn Read) -> io::Result<T> + Sync,
    ) -> Result<Vec<T>, StoredError> {
        if let Form::Folder = self.form {
            return folder::read_all(&self.path, &self.manifest.files, read);
        }
        let (listed, mut results) = (self.listed(), Vec::new());
        self.walk(|path, entry| {
            if let (Some(record), Entry::File(content)) = (listed.get(path), entry) {
                results.push(read(record, content)?);
            }
            Ok(Continue(()))
        })?;
        Ok(results)
    }

    fn listed(&self) -> HashMap<&str, &FileRecord> {
        let files = self.manifest.files.iter();
        files.map(|file| (file.path.as_str(), file)).collect()
    }
}

fn manifest_of_folder(root: &Path) -> Result<Manifest, StoredError> {
    match folder::open(root, MANIFEST)? {
        Some(mut file) => manifest::read(root, &mut file),
        None if root.join(MANIFEST).is_symlink() => Err(StoredError::ManifestIsLink(root.into())),
        None if root.join(JOURNAL).exists() => Err(StoredError::Unfinished(root.into())),
        None => Err(StoredError::NoManifest(root.into())),
    }
}

/// gather puts the manifest first; other tools put it anywhere.
fn manifest_of_archive(path: &Path) -> Result<(String, Manifest), StoredError> {
    let (mut found, mut lack) = (None, StoredError::NoManifest as fn(PathBuf) -> StoredError);
    archive::walk(path, &mut |name, entry| {
        let top_before = |file| {
            let is_top = |top: &&str| top.find('/') == top.len().checked_sub(1);
            name.strip_suffix(file).filter(is_top)
        };
        match (top_before(MANIFEST), entry) {
            (Some(top), Entry::File(content)) => {
                found = Some((top.to_owned(), manifest::read(path, content)?));
                return Ok(Break(()));
            }
            (Some(_), Entry::Odd(Oddity::Link)) => {
                return Err(StoredError::ManifestIsLink(path.into()));
            }
            _ if top_before(JOURNAL).is_some() => lack = StoredError::UnfinishedArchive,
            _ => {}
        }
        Ok(Continue(()))
    })?;
    found.ok_or_else(|| lack(path.into()))
}

/// Visits each line with its ending. A line that is too long to hold comes in parts.
pub(crate) fn each_line(
    content: &mut dyn Read,
    mut visit: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let (mut reader, mut line) = (BufReader::with_capacity(64 << 10, content), Vec::new());
    while (&mut reader)
        .take(MAX_LINE_BYTES)
        .read_until(b'\n', &mut line)?
        > 0
    {
        visit(&line)?;
        line.clear();
    }
    Ok(())
}
