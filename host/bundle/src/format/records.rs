//! What the journal and the manifest say. These JSON keys are a public format.

use serde::{Deserialize, Serialize};

use crate::{Choices, Shard};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct RunInfo {
    pub tool: ToolInfo,
    pub cluster: ClusterInfo,
    pub plugins: Vec<PluginInfo>,
    /// In the journal alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choices: Option<Box<Choices>>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct ToolInfo {
    pub name: String,
    pub version: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct ClusterInfo {
    pub version: String,
    pub server: String,
    /// The UID of `kube-system`, where the user may read it.
    pub id: Option<String>,
    /// The GPU Operator's.
    pub namespace: Option<String>,
    /// The nodes that looked unwell when the run began.
    #[serde(default)]
    pub sick_nodes: Vec<String>,
    /// What `--node`, `-l` and `--sample` left. Empty if the run was about every node.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chosen_nodes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The time from which logs were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
}

impl ClusterInfo {
    pub fn since_time(&self) -> Option<jiff::Timestamp> {
        self.since.as_ref()?.parse().ok()
    }

    /// One cluster has several addresses, so they decide only where an ID is unknown.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        match (&self.id, &other.id) {
            (Some(one), Some(other)) => one == other,
            _ => self.server == other.server,
        }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PluginInfo {
    pub name: String,
    pub version: String,
    pub sha256: String,
}

/// The same request has the same key in every run.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct JobKey {
    pub plugin: String,
    pub request: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container: Option<String>,
    /// The exact command line, with its route's prefix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct JobRecord {
    pub key: JobKey,
    /// `None` for a request to the cluster as a whole.
    pub node: Option<String>,
    pub time: String,
    /// `ok`, or the kind of failure.
    pub outcome: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The end of what a command printed beside its result.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diagnostics: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The first byte in `file`, and the one after the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<[u64; 2]>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, PartialEq)]
pub struct FileRecord {
    pub path: String,
    pub bytes: u64,
    pub sha256: String,
    pub plugin: String,
    pub complete: bool,
    pub requests: Vec<String>,
    pub pod: Option<String>,
    pub node: Option<String>,
    pub time: String,
    pub redactions: u64,
    /// Kinds of content in the file that redaction could not look into.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uninspected: Vec<String>,
    /// Kinds of content that anonymization removed because it could not look into them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub plugin: String,
    pub node: Option<String>,
    pub kind: String,
    pub message: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    pub plugin: String,
    pub node: Option<String>,
    pub message: String,
}

/// A folder that a command was given in a container, and that has to go again.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Scratch {
    pub plugin: String,
    pub node: String,
    pub namespace: String,
    pub pod: String,
    pub container: String,
    pub path: String,
}

/// One line of the journal.
#[derive(Debug, Deserialize, Serialize)]
#[serde(tag = "entry", rename_all = "kebab-case")]
pub(crate) enum Entry {
    Run {
        format: u32,
        time: String,
        redacted: bool,
        /// Whether the run is to end by anonymizing.
        #[serde(default)]
        anonymize: bool,
        #[serde(flatten)]
        info: RunInfo,
    },
    /// The first line of a bundle that was made from another.
    Export {
        time: String,
        anonymized: bool,
    },
    /// In a merged bundle, the start of a shard's run. That run's entries follow.
    Shard {
        shard: Shard,
        time: String,
    },
    /// Written before a command is sent, so that not even SIGKILL can hide that it ran.
    Start {
        key: JobKey,
        node: Option<String>,
        time: String,
    },
    Job(JobRecord),
    File(FileRecord),
    Problem(Problem),
    Note(Note),
    Scratch(Scratch),
    ScratchRemoved {
        path: String,
    },
    /// A process that SIGKILL did not end.
    Survivor {
        node: String,
        process: String,
    },
    /// From a later version.
    #[serde(other)]
    Unknown,
}

/// The time by this machine's clock, for work on a bundle that involves no cluster.
pub(crate) fn now() -> String {
    spelled(jiff::Timestamp::now())
}

pub(crate) fn spelled(time: jiff::Timestamp) -> String {
    format!("{time:.3}")
}
