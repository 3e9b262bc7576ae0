//! The flags that `plugin push` and `plugin pull` share.

use std::path::PathBuf;
use std::time::Duration;

/// Settings for the connection to a registry.
pub struct Options {
    /// A PEM file of certificate authorities to trust besides the system's.
    pub ca_file: Option<PathBuf>,
    pub plain_http: bool,
    /// The time limit for the whole push or pull.
    pub timeout: Duration,
}
