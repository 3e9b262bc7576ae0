//! The output folder. It is checked before any work starts, and the user's files are never
//! overwritten.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::disk::{make_folders, private_file, with_suffix};
use super::error::WriteError;
use super::journal;
use crate::format::paths::{JOURNAL, PARTIAL};

pub(crate) const ARCHIVE_SUFFIX: &str = ".tar.gz";
pub(crate) const MAPPING_SUFFIX: &str = ".mapping.json";

/// A locked output folder. If it is dropped before a run has begun, it is left as it was found.
pub struct Folder {
    root: PathBuf,
    archive: Option<PathBuf>,
    /// The open journal. Its lock keeps a second run out of the folder.
    journal: File,
    resumed: bool,
    anonymized: bool,
    made_root: bool,
    in_use: bool,
}

impl Folder {
    /// Takes a new or empty folder.
    pub fn create(path: &Path, with_archive: bool) -> Result<Self, WriteError> {
        let made_root = !path.exists();
        if !made_root {
            check_empty(path)?;
        }
        make_folders(path).map_err(unwritable(path))?;
        let folder = Self::open(path, with_archive, false, made_root)?;
        folder.archive().map_or(Ok(()), check_no_archive)?;
        Ok(folder)
    }

    /// Creates a new folder, and adds a number to the name if it is taken. In a shared directory,
    /// an existing folder may have been planted by someone else.
    pub fn create_unique(wanted: &Path, with_archive: bool) -> Result<Self, WriteError> {
        let (mut path, mut number) = (wanted.to_owned(), 1);
        loop {
            let made = match with_suffix(&path, ARCHIVE_SUFFIX).symlink_metadata() {
                Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
                Err(_) => DirBuilder::new().mode(0o700).create(&path),
            };
            match made {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                Err(error) => return Err(unwritable(&path)(error)),
                Ok(()) => return Self::open(&path, with_archive, false, true),
            }
            path = with_suffix(wanted, &format!("_{number}"));
        }
    }

    /// Takes the folder of an earlier run.
    pub fn resume(path: &Path, with_archive: bool) -> Result<Self, WriteError> {
        if !path.join(JOURNAL).is_file() {
            return Err(WriteError::NothingToResume(path.into()));
        }
        if File::open(path.join(JOURNAL)).is_ok_and(journal::is_of_export) {
            return Err(WriteError::Exported(path.into()));
        }
        Self::open(path, with_archive, true, false)
    }

    /// Checks now that [`crate::Bundle::finish_anonymized`] will be able to write its files.
    pub fn expect_anonymizing(&mut self) -> Result<(), WriteError> {
        self.anonymized = true;
        if self.archive.is_none() {
            // An earlier run's archive could be mistaken for the anonymized one.
            check_no_archive(&with_suffix(&self.root, ARCHIVE_SUFFIX))?;
        }
        check_mapping(&self.root)
    }

    fn open(
        path: &Path,
        with_archive: bool,
        resumed: bool,
        made_root: bool,
    ) -> Result<Self, WriteError> {
        let root = absolute(path).map_err(unwritable(path))?;
        let journal = open_journal(&root).map_err(unwritable(path))?;
        // Some network file systems cannot lock at all, which is no reason to refuse them.
        if let Err(TryLockError::WouldBlock) = journal.try_lock() {
            return Err(WriteError::InUse(root));
        }
        let folder = Self {
            archive: with_archive.then(|| with_suffix(&root, ARCHIVE_SUFFIX)),
            root,
            journal,
            resumed,
            anonymized: false,
            made_root,
            in_use: false,
        };
        let _ = fs::remove_dir_all(folder.partial());
        make_folders(&folder.partial()).map_err(unwritable(path))?;
        if let Some(archive) = &folder.archive {
            let beside = archive.parent().unwrap_or(&folder.root);
            tempfile::tempfile_in(beside).map_err(|cause| WriteError::ArchiveUnwritable {
                path: archive.clone(),
                cause,
            })?;
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.root
    }

    /// Returns an unnamed file on the bundle's disk, because the system's temporary folder may be
    /// in memory.
    pub fn scratch_file(&self) -> Result<File, WriteError> {
        tempfile::tempfile_in(self.partial()).map_err(unwritable(&self.root))
    }

    pub(crate) fn archive(&self) -> Option<&Path> {
        self.archive.as_deref()
    }

    pub(crate) fn is_to_be_anonymized(&self) -> bool {
        self.anonymized
    }

    pub(crate) fn is_archived_as_collected(&self) -> bool {
        self.archive.is_some() && !self.anonymized
    }

    pub(crate) fn partial(&self) -> PathBuf {
        self.root.join(PARTIAL)
    }

    pub(crate) fn is_resumed(&self) -> bool {
        self.resumed
    }

    pub(crate) fn journal(&self) -> io::Result<File> {
        self.journal.try_clone()
    }

    pub(crate) fn begin(&mut self) {
        self.in_use = true;
        // A mounted volume may belong to someone else; the files in it are private either way.
        let _ = fs::set_permissions(&self.root, Permissions::from_mode(0o700));
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.partial());
        if self.in_use || self.resumed {
            return;
        }
        let journal = self.root.join(JOURNAL);
        let _ = fs::remove_file(&journal);
        let _ = journal.parent().map(fs::remove_dir);
        if self.made_root {
            let _ = fs::remove_dir(&self.root);
        }
    }
}

/// Makes a path absolute. `.` and `..` are resolved, because the archive is named after the folder.
pub(crate) fn absolute(path: &Path) -> io::Result<PathBuf> {
    match path.file_name() {
        Some(_) => std::path::absolute(path).map(|path| path.components().collect()),
        None => path.canonicalize(),
    }
}

/// Returns whether `path` is inside `folder`. `path` must be absolute, but need not exist yet.
pub(crate) fn is_inside(path: &Path, folder: &Path) -> bool {
    let existing = path.ancestors().find_map(|it| it.canonicalize().ok());
    let both = existing.zip(folder.canonicalize().ok());
    both.is_some_and(|(existing, folder)| existing.starts_with(folder))
}

pub(crate) fn check_no_archive(archive: &Path) -> Result<(), WriteError> {
    match archive.symlink_metadata() {
        Ok(_) => Err(WriteError::ArchiveExists(archive.into())),
        Err(_) => Ok(()),
    }
}

pub(crate) fn check_mapping(root: &Path) -> Result<(), WriteError> {
    let path = with_suffix(root, MAPPING_SUFFIX);
    if path.symlink_metadata().is_ok() {
        return Err(WriteError::MappingExists(path));
    }
    let trial = tempfile::tempfile_in(root.parent().unwrap_or(root));
    trial
        .map(drop)
        .map_err(|cause| WriteError::MappingUnwritable { path, cause })
}

pub(crate) fn check_empty(path: &Path) -> Result<(), WriteError> {
    if !path.is_dir() {
        return Err(WriteError::NotAFolder(path.into()));
    }
    if path.join(JOURNAL).exists() {
        return Err(WriteError::HoldsBundle(path.into()));
    }
    let mut entries = fs::read_dir(path).map_err(unwritable(path))?;
    // A fresh ext4 volume comes with this folder.
    match entries.any(|entry| entry.map_or(true, |entry| entry.file_name() != "lost+found")) {
        true => Err(WriteError::NotEmpty(path.into())),
        false => Ok(()),
    }
}

fn open_journal(root: &Path) -> io::Result<File> {
    let path = root.join(JOURNAL);
    make_folders(path.parent().unwrap_or(root))?;
    private_file().read(true).append(true).open(path)
}

pub(crate) fn unwritable(path: &Path) -> impl Fn(io::Error) -> WriteError {
    move |cause| WriteError::Unwritable {
        path: path.into(),
        cause,
    }
}
