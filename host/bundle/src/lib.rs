//! The bundle on disk: files, journal, manifest and archive.
//!
//! Every byte passes the redactor before it reaches the disk, and a file gets its name only when
//! all of it is there. A folder that a killed run leaves behind is therefore safe and resumable.

mod archive;
mod assemble;
mod bundle;
mod choices;
mod deflate;
mod earlier_lines;
mod error;
mod file;
mod findings;
mod finish;
mod folder;
mod journal;
mod manifest;
mod merge;
mod parallel;
mod paths;
mod records;
mod resume;
mod section;
mod shard;
mod shrink;
mod spool;
pub mod stored;

pub use bundle::{Bundle, Limits, Log, Options};
pub use choices::{Choices, ChosenPlugin};
pub use error::BundleError;
pub use file::{OutputFile, Share};
pub use finish::Finished;
pub use folder::Folder;
pub use manifest::{Cut, FORMAT, Kept, Manifest};
pub use merge::{MergeError, Shards};
pub use paths::{FINDINGS, JOURNAL, MANIFEST, PathError, REPORT};
use records::now;
pub use records::{
    ClusterInfo, FileRecord, JobKey, JobRecord, Note, PluginInfo, Problem, RunInfo, Scratch,
    ToolInfo,
};
pub use resume::earlier_run;
pub use section::Section;
pub use shard::Shard;

/// Stands for the plugin's name in the records of what the host itself wrote or found.
pub const HOST: &str = "host";
