//! Why exporting, anonymizing, shrinking or merging failed.

use std::io;
use std::path::PathBuf;

use crate::reader::ReadError;
use crate::writer::WriteError;

#[derive(Debug, thiserror::Error)]
pub enum TransformError {
    #[error("{0} is inside a bundle that is being read; choose another --output")]
    IntoItself(PathBuf),
    #[error(
        "the smallest possible archive takes {0}kB, so nothing was exported; \
         give a --max-size of that or more"
    )]
    ExportCannotFit(u64),
    #[error("writing the export failed ({0}); put that right or choose another --output")]
    Io(io::Error),
    #[error(
        "anonymizing {path} failed, so do not share it ({cause}); \
         put that right and run again with --resume --anonymize"
    )]
    NotAnonymized { path: PathBuf, cause: String },
    #[error(
        "the smallest possible archive takes {least_kb}kB, so {path} and its archive are left \
         whole; `gather export` can cut them with a --max-size of that or more"
    )]
    CannotFit { path: PathBuf, least_kb: u64 },
    #[error(
        "cutting the archive failed ({cause}), but {path} is whole; \
         put that right and use `gather export --max-size`"
    )]
    NotCut { path: PathBuf, cause: io::Error },
    #[error("merging into {path} failed ({cause}); put that right, remove it and merge again")]
    NotMerged { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Read(ReadError),
    #[error(transparent)]
    Write(#[from] WriteError),
}

impl From<ReadError> for TransformError {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Copying(cause) => Self::Io(cause),
            other => Self::Read(other),
        }
    }
}

impl From<io::Error> for TransformError {
    fn from(error: io::Error) -> Self {
        ReadError::from(error).into()
    }
}
