//! The staging folder in which an export is written. The folder, archive and mapping get their
//! final names only when they are complete.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gather_redact::Mapping;
use parking_lot::Mutex;
use tempfile::{Builder, NamedTempFile, TempDir};

use crate::format::{FileRecord, JOURNAL, MANIFEST, Manifest};
use crate::transform::error::TransformError;
use crate::transform::shrink::{Shrink, ShrinkError, Trial};
use crate::writer::archive::{self, Precompressed};
use crate::writer::digest::digest_content;
use crate::writer::disk::{TempPath, make_folders, private_file, with_suffix};
use crate::writer::folder::{self, unwritable};
use crate::writer::{Finished, Folder, WriteError};

pub(super) struct Stage {
    temp: TempDir,
    /// The new bundle inside `temp`. It has the name of `root`, which becomes the archive's top
    /// folder.
    staged: PathBuf,
    root: PathBuf,
    archive: Option<PathBuf>,
    /// The run's own files in `root`, which the new ones replace. It is `None` for an export.
    originals: Option<Vec<String>>,
    precompressed: Mutex<HashMap<String, Precompressed>>,
    pub(super) max_size: Option<u64>,
}

impl Stage {
    pub(super) fn for_new(
        output: &Path,
        with_archive: bool,
        with_mapping: bool,
        source: &Path,
    ) -> Result<Self, TransformError> {
        let root = folder::absolute(output).map_err(unwritable(output))?;
        if folder::is_inside(&root, source) {
            return Err(TransformError::IntoItself(output.into()));
        }
        let exists = root.symlink_metadata().is_ok();
        if exists {
            folder::check_empty(output).map_err(|error| match error {
                WriteError::HoldsBundle(path) => WriteError::NotEmpty(path),
                other => other,
            })?;
        }
        let archive = with_archive.then(|| with_suffix(&root, folder::ARCHIVE_SUFFIX));
        archive
            .as_deref()
            .map_or(Ok(()), folder::check_no_archive)?;
        let parent = root.parent().unwrap_or(&root);
        make_folders(parent).map_err(unwritable(output))?;
        if with_mapping {
            folder::check_mapping(&root)?;
        }
        // An existing folder may be a mounted volume, and a rename cannot cross into that.
        let place = if exists { &root } else { parent };
        Ok(Self::new(place, &root, archive, None).map_err(unwritable(output))?)
    }

    pub(super) fn replacing(folder: &Folder, originals: &Manifest) -> io::Result<Self> {
        let originals = originals.files.iter().map(|file| file.path.clone());
        let archive = folder.archive().map(PathBuf::from);
        Self::new(
            &folder.partial(),
            folder.path(),
            archive,
            Some(originals.collect()),
        )
    }

    fn new(
        place: &Path,
        root: &Path,
        archive: Option<PathBuf>,
        originals: Option<Vec<String>>,
    ) -> io::Result<Self> {
        let temp = Builder::new()
            .prefix("gather-unfinished-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(place)?;
        let staged = temp
            .path()
            .join("new")
            .join(root.file_name().unwrap_or("bundle".as_ref()));
        make_folders(&staged)?;
        Ok(Self {
            temp,
            staged,
            root: root.into(),
            archive,
            originals,
            precompressed: Mutex::default(),
            max_size: None,
        })
    }

    pub(super) fn create(&self, name: &str) -> io::Result<File> {
        let path = self.staged.join(name);
        make_folders(path.parent().unwrap_or(&self.staged))?;
        private_file().create_new(true).open(path)
    }

    pub(super) fn open(&self, name: &str) -> io::Result<File> {
        File::open(self.staged.join(name))
    }

    /// Fills in the size and hash of the staged file that `record` names.
    pub(super) fn describe(&self, record: FileRecord) -> io::Result<FileRecord> {
        let mut file = self.open(&record.path)?;
        let size = file.metadata()?.len();
        let precompressed =
            match self.archive.is_some() && Precompressed::is_worthwhile(&record.path, size) {
                true => Some(TempPath(NamedTempFile::new_in(&self.temp)?.keep()?.1)),
                false => None,
            };
        let digested = digest_content(&mut file, size, precompressed)?;
        self.precompressed.lock().extend(
            digested
                .precompressed
                .map(|precompressed| (record.path.clone(), precompressed)),
        );
        Ok(FileRecord {
            bytes: digested.bytes,
            sha256: digested.sha256,
            ..record
        })
    }

    pub(super) fn publish(
        self,
        mut manifest: Manifest,
        mapping: Option<Mapping>,
    ) -> Result<Finished, TransformError> {
        // These files are removed again if a later step fails.
        let mut published = Vec::new();
        let mapping = mapping
            .map(|mapping| self.write_mapping(&mapping))
            .transpose()?;
        published.extend(mapping.clone().map(TempPath));
        if let Some(destination) = &self.archive {
            // A resumed run replaces its own earlier archive.
            if self.originals.is_none() {
                folder::check_no_archive(destination)?;
                published.push(TempPath(destination.clone()));
            }
            manifest = self.write_archive(manifest, destination)?;
        }
        if let Some(originals) = &self.originals {
            // From here on, the archive and its mapping may be all that is left of the run, so they
            // must stay.
            published.drain(..).for_each(std::mem::forget);
            self.remove(originals)?;
        }
        self.move_in(&manifest)?;
        published.into_iter().for_each(std::mem::forget);
        Ok(Finished {
            manifest,
            folder: self.root,
            archive: self.archive,
            mapping,
            cut_archive: None,
        })
    }

    /// Writes the archive. If it has to be cut, the staged files get the same cuts. Returns the
    /// manifest of both.
    fn write_archive(&self, whole: Manifest, archive: &Path) -> Result<Manifest, TransformError> {
        let precompressed = std::mem::take(&mut *self.precompressed.lock());
        let packed = archive::pack_folder(&self.staged, &whole, precompressed, archive)?;
        let whole_bytes = packed.0.metadata()?.len();
        let Some(limit) = self.max_size.filter(|limit| whole_bytes >= *limit) else {
            fs::rename(&packed.0, archive)?;
            return Ok(whole);
        };
        drop(packed);
        let shrink = Shrink {
            folder: &self.staged,
            manifest: &whole,
            whole_bytes,
            limit,
            scratch: self.temp.path(),
            archive,
        };
        let Trial { manifest, changed } = shrink.run().map_err(|error| match error {
            ShrinkError::TooSmall(least_kb) => TransformError::ExportCannotFit(least_kb),
            ShrinkError::Io(cause) => cause.into(),
        })?;
        for (name, source) in changed {
            fs::rename(source, self.staged.join(name))?;
        }
        let kept: HashSet<&str> = manifest.archive_order().collect();
        for name in whole.archive_order().filter(|name| !kept.contains(name)) {
            remove_with_empty_folders(&self.staged, name)?;
        }
        Ok(manifest)
    }

    fn write_mapping(&self, mapping: &Mapping) -> io::Result<PathBuf> {
        let path = with_suffix(&self.root, folder::MAPPING_SUFFIX);
        let file = NamedTempFile::new_in(path.parent().unwrap_or(&self.root))?;
        let mut output = BufWriter::new(file);
        serde_json::to_writer_pretty(&mut output, mapping)?;
        output.write_all(b"\n")?;
        output.into_inner()?.persist_noclobber(&path)?;
        Ok(path)
    }

    fn remove(&self, originals: &[String]) -> io::Result<()> {
        // The journal goes first, so that nobody can resume a mixture of old and new files.
        let others = originals
            .iter()
            .map(String::as_str)
            .filter(|name| *name != JOURNAL);
        for name in [JOURNAL].into_iter().chain(others) {
            remove_with_empty_folders(&self.root, name)?;
        }
        Ok(())
    }

    fn move_in(&self, manifest: &Manifest) -> io::Result<()> {
        if !self.temp.path().starts_with(&self.root) {
            return fs::rename(&self.staged, &self.root);
        }
        // A mounted volume may belong to someone else; the files in it are private either way.
        let _ = fs::set_permissions(&self.root, Permissions::from_mode(0o700));
        // The manifest moves last, because it marks the folder as a finished bundle.
        let names = manifest.files.iter().map(|file| file.path.as_str());
        for name in names.chain([MANIFEST]) {
            let destination = self.root.join(name);
            make_folders(destination.parent().unwrap_or(&self.root))?;
            if destination.symlink_metadata().is_ok() {
                return Err(io::Error::other(format!(
                    "{} is in the way",
                    destination.display()
                )));
            }
            fs::rename(self.staged.join(name), destination)?;
        }
        Ok(())
    }
}

fn remove_with_empty_folders(root: &Path, name: &str) -> io::Result<()> {
    fs::remove_file(root.join(name))?;
    for (end, _) in name.rmatch_indices('/') {
        let _ = fs::remove_dir(root.join(&name[..end]));
    }
    Ok(())
}
