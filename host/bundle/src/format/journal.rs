//! `gather/journal.jsonl`: one JSON object on each line, appended as the run goes on.

use serde::{Deserialize, Serialize};

use super::records::{FileRecord, JobKey, JobRecord, Note, Problem, RunInfo, Scratch};
use super::shard::Shard;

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
