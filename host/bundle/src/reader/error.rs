use std::io;
use std::path::{Path, PathBuf};

use crate::BundleError;

#[derive(Debug, thiserror::Error)]
pub enum StoredError {
    #[error("cannot read {path} ({cause}); check the path and its permissions")]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{0} is neither a folder nor a .tar.gz file; give the one that gather wrote")]
    NotAnArchive(PathBuf),
    #[error(
        "{0} is not a bundle, as it has no manifest.json; give the folder or .tar.gz that gather wrote"
    )]
    NoManifest(PathBuf),
    #[error("{0} holds a run that did not finish; finish it with `gather --resume --output {0}`")]
    Unfinished(PathBuf),
    #[error("{0} holds a run that did not finish; unpack it and finish it with `gather --resume`")]
    UnfinishedArchive(PathBuf),
    #[error("the archive {0} is cut short; copy or download it again")]
    Cut(PathBuf),
    #[error("the archive {path} is damaged ({cause}); copy or download it again")]
    Damaged { path: PathBuf, cause: io::Error },
    #[error("the manifest.json of {0} is a link, which is not followed; get the bundle again")]
    ManifestIsLink(PathBuf),
    #[error(
        "the manifest.json of {path} is not one that gather wrote ({cause}); get the bundle again"
    )]
    BadManifest { path: PathBuf, cause: String },
    #[error("{path} has {what}, which is beyond any real bundle; ask for one that gather wrote")]
    PastLimit { path: PathBuf, what: String },
    #[error(
        "the archive {path} expands past its limit of {limit}; if you trust it, unpack it and give the folder"
    )]
    ExpandsTooFar {
        path: PathBuf,
        limit: bytesize::ByteSize,
    },
    #[error("{path} does not match its manifest ({first}); `gather verify` names every difference")]
    Mismatched {
        path: PathBuf,
        first: super::Mismatch,
    },
    #[error("{0} is inside a bundle that is being read; choose another --output")]
    IntoItself(PathBuf),
    #[error(
        "the smallest possible archive takes {0}kB, so nothing was exported; \
         give a --max-size of that or more"
    )]
    CannotFit(u64),
    #[error("writing the export failed ({0}); put that right or choose another --output")]
    Write(io::Error),
    #[error(transparent)]
    Bundle(#[from] BundleError),
}

impl StoredError {
    pub(super) fn unreadable(path: &Path) -> impl Fn(io::Error) -> Self + use<> {
        let path = path.to_owned();
        move |cause| Self::Unreadable {
            path: path.clone(),
            cause,
        }
    }

    pub(super) fn too_many_entries(path: &Path) -> Self {
        let what = format!("more than {} entries", super::MAX_ENTRIES);
        Self::PastLimit {
            path: path.into(),
            what,
        }
    }
}

/// A failure to read carries its own error inside, so any other is a failure to write.
impl From<io::Error> for StoredError {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Write)
    }
}
