//! A read-only Kubernetes API over a bundle.
//!
//! `load` reads the bundle into a `store` of objects and an index of logs, `api` answers from
//! those, and `server` is the HTTPS around it. `coverage` knows where the bundle's knowledge ends.

mod api;
mod coverage;
mod credentials;
mod fields;
mod kinds;
mod load;
mod log_index;
mod log_text;
mod reply;
mod server;
mod store;
mod table;

use std::io;
use std::path::PathBuf;

pub use load::Snapshot;
pub use server::Server;

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error(transparent)]
    Bundle(#[from] gather_view::ViewError),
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
