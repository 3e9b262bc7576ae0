//! The command-line flags that affect the connection.

use std::path::PathBuf;
use std::time::Duration;

/// The flags that choose a cluster and a user. They mean the same as in kubectl.
#[derive(Default, Clone, Debug)]
pub struct ConnectOptions {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub impersonate: Option<String>,
    pub impersonate_groups: Vec<String>,
    /// The time limit for the first request and its retries. The default is 15 s.
    pub timeout: Option<Duration>,
}
