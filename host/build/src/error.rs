use std::io;
use std::path::{Path, PathBuf};

/// Why a plugin could not be built. Each message is complete without its source.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    #[error("cannot {action} {}: {cause}", path.display())]
    File {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    /// Holds the toolchain script's error message, which says what to do next.
    #[error("{0}")]
    Toolchain(String),
    #[error("cargo {verb} failed:\n{output}")]
    Cargo { verb: &'static str, output: String },
    /// The program has already printed its errors to the user's terminal.
    #[error("{0} failed; fix the errors above and build again")]
    Shown(String),
    #[error("{0}")]
    Name(String),
    #[error("{} already exists; choose another name or move it away", .0.display())]
    Exists(PathBuf),
    #[error(
        "there is no plugin.toml in {}; change to a plugin's folder, or start one with `gather plugin new NAME`",
        .0.display()
    )]
    NoManifest(PathBuf),
    #[error("{}: {problem}", path.display())]
    Plugin { path: PathBuf, problem: String },
    #[error("cannot make a component of the module: {0}")]
    Encode(String),
    #[error("not a WebAssembly component: {0}")]
    NotComponent(String),
}

pub(crate) fn file_error(
    action: &'static str,
    path: &Path,
) -> impl FnOnce(io::Error) -> BuildError {
    move |cause| BuildError::File {
        action,
        path: path.to_owned(),
        cause,
    }
}
