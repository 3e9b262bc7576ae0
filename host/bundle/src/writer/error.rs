//! Why a bundle cannot be written.

use std::io;
use std::path::PathBuf;

use crate::reader::ReadError;

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("cannot write to the output folder {path} ({cause}); choose another with --output")]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("{0} is not a folder; choose another with --output")]
    NotAFolder(PathBuf),
    #[error("the output folder {0} is not empty; choose another with --output")]
    NotEmpty(PathBuf),
    #[error("{0} already holds a bundle; choose another --output, or finish it with --resume")]
    HoldsBundle(PathBuf),
    #[error("the archive {0} already exists; move it away or choose another --output")]
    ArchiveExists(PathBuf),
    #[error("cannot write the archive {path} ({cause}); choose another --output, or --no-archive")]
    ArchiveUnwritable { path: PathBuf, cause: io::Error },
    #[error("{0} holds no run to resume; give --output the folder of an earlier run")]
    NothingToResume(PathBuf),
    #[error(
        "{0} was exported, anonymized or cut, so it cannot be resumed; collect into a new --output"
    )]
    Exported(PathBuf),
    #[error("the mapping {0} already exists; move it away or choose another --output")]
    MappingExists(PathBuf),
    #[error("cannot write the mapping {path} ({cause}); choose another --output")]
    MappingUnwritable { path: PathBuf, cause: io::Error },
    #[error("another gather is writing to {0}; wait for it or choose another --output")]
    InUse(PathBuf),
    #[error("{path} is from another cluster ({server}); switch to it or choose another --output")]
    OtherCluster { path: PathBuf, server: String },
    #[error("{path} was collected {how}; resume it in the same way or choose another --output")]
    OtherOptions { path: PathBuf, how: String },
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("writing to {path} failed ({cause}); put that right and run again with --resume")]
    Broken { path: PathBuf, cause: String },
}
