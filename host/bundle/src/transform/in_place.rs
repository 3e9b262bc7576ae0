//! `--anonymize` and `--max-size` for a bundle that has just been collected or merged.

use std::{fs, io};

use super::error::TransformError;
use super::shrink::{Shrink, ShrinkError};
use crate::reader::{ReadError, Stored};
use crate::writer::disk::make_folders;
use crate::writer::{Bundle, Finished};

impl Bundle {
    /// Like [`Bundle::finish`], but replaces the files with anonymized ones. `context` is the name
    /// of the kubeconfig's context.
    ///
    /// The original files never get a manifest. Until they are replaced, they cannot be mistaken
    /// for the result, and the run can be resumed.
    pub fn finish_anonymized(&self, context: Option<&str>) -> Result<Finished, TransformError> {
        let finished = self.end(|manifest| {
            let collected = Stored::with_manifest(self.path(), manifest);
            collected
                .anonymize_in(&self.0.folder, context)
                .map_err(|error| match error {
                    TransformError::Io(cause)
                    | TransformError::Read(ReadError::Unreadable { cause, .. }) => cause,
                    other => io::Error::other(other),
                })
        });
        finished.map_err(|cause| TransformError::NotAnonymized {
            path: self.path().to_owned(),
            cause,
        })
    }

    /// Cuts the archive of a finished run to below `limit`, if it is too large. The folder stays
    /// whole, so that nothing is lost and the run can still be resumed.
    pub fn fit_archive(&self, finished: &mut Finished, limit: u64) -> Result<(), TransformError> {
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
            ShrinkError::TooSmall(least_kb) => TransformError::CannotFit { path, least_kb },
            ShrinkError::Io(cause) => TransformError::NotCut { path, cause },
        })?;
        Ok(())
    }
}
