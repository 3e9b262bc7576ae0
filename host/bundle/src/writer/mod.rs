//! Writes a bundle: its files, journal, manifest and archive.
//!
//! Every byte passes the redactor before it reaches the disk, and a file gets its name only when
//! all of it is there. A folder that a killed run leaves behind is therefore safe and resumable.
//!
//! A [`Bundle`] creates an [`OutputFile`] for each file, and that has a [`Section`] for each job.
//! Sections fill in any order. When the last one ends, `assemble` joins them into the file.

pub(crate) mod archive;
mod assemble;
mod bundle;
pub(crate) mod claims;
mod content;
pub(crate) mod deflate;
pub(crate) mod digest;
pub(crate) mod disk;
mod earlier_lines;
mod error;
mod file;
mod finish;
pub(crate) mod folder;
pub(crate) mod journal;
mod pending;
mod resume;
mod section;
mod spool;
mod state;

pub use bundle::{Bundle, Log, Options};
pub use claims::PathError;
pub use content::Share;
pub use error::WriteError;
pub use file::OutputFile;
pub use finish::Finished;
pub(crate) use finish::write_manifest;
pub use folder::Folder;
pub use resume::earlier_run;
pub use section::Section;
pub use state::Limits;
