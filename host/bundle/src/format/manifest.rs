//! `manifest.json`: what a bundle holds and what it lacks.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::paths::MANIFEST;
use super::records::{ClusterInfo, FileRecord, Note, PluginInfo, Problem, ToolInfo};

pub const FORMAT: u32 = 1;

/// Every list is sorted, so that nothing in it depends on which job ended first.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Manifest {
    pub format: u32,
    pub tool: ToolInfo,
    pub cluster: ClusterInfo,
    pub started: String,
    pub finished: String,
    /// When it was made from another bundle, if it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exported: Option<String>,
    pub redacted: bool,
    #[serde(default)]
    pub anonymized: bool,
    pub plugins: Vec<PluginInfo>,
    pub problems: Vec<Problem>,
    pub notes: Vec<Note>,
    /// The limit that `cuts` were made for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_size: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cuts: Vec<Cut>,
    pub files: Vec<FileRecord>,
}

/// A file that `--max-size` shortened or left out.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Cut {
    pub path: String,
    pub node: Option<String>,
    /// Its size before any cut.
    pub bytes: u64,
    pub kept: Kept,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Kept {
    NewestLines,
    FirstLines,
    Nothing,
}

impl Manifest {
    /// A cut is no gap, since the user asked for it.
    pub fn has_gaps(&self) -> bool {
        !self.problems.is_empty() || self.partly_collected() > 0
    }

    /// How many files are incomplete without having been cut.
    pub fn partly_collected(&self) -> usize {
        let cut: HashSet<&String> = self.cuts.iter().map(|cut| &cut.path).collect();
        let partial = unfinished(self.files.iter());
        partial.filter(|file| !cut.contains(&file.path)).count()
    }

    /// The manifest comes first, so that a reader has it at once.
    pub(crate) fn archive_order(&self) -> impl Iterator<Item = &str> {
        let names = self.files.iter().map(|file| file.path.as_str());
        std::iter::once(MANIFEST).chain(names)
    }
}

/// The incomplete files, but for those whose requests have since given a complete file. A bug
/// report that hung is kept as evidence, and is no gap once a resumed run has the whole report.
pub(crate) fn unfinished<'a>(
    files: impl Iterator<Item = &'a FileRecord> + Clone,
) -> impl Iterator<Item = &'a FileRecord> {
    let source = |file: &'a FileRecord| Some((&file.plugin, file.node.as_ref()?, &file.requests));
    let complete = files.clone().filter(|file| file.complete);
    let answered: HashSet<_> = complete.filter_map(source).collect();
    let is_answered = move |file| source(file).is_some_and(|source| answered.contains(&source));
    files.filter(move |file| !file.complete && !is_answered(file))
}
