//! Why a bundle cannot be served.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error(transparent)]
    Bundle(#[from] gather_bundle::ReadError),
    #[error(
        "{} holds no Kubernetes objects, so kubectl would see nothing; try `gather analyze` on it",
        path.display()
    )]
    NoObjects { path: PathBuf },
    #[error("cannot write a temporary file: {0}; set TMPDIR to a folder with room")]
    Temporary(io::Error),
    #[error("cannot listen on the loopback address: {0}")]
    Listen(io::Error),
}
