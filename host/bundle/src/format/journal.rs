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
        /// Whether the run was started with `--anonymize`.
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
    /// Marks the start of a shard's run in a merged bundle. That run's entries follow.
    Shard {
        shard: Shard,
        time: String,
    },
    /// Records a command before it is sent, so that not even SIGKILL can hide that it ran.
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
    /// An entry that a later version wrote.
    #[serde(other)]
    Unknown,
}
