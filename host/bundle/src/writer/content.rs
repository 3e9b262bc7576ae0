//! What has been collected so far for one file of the bundle.

use gather_redact::Report;

use super::spool::Spool;
use crate::format::{JobRecord, Request};

#[derive(Default)]
pub(crate) struct Content {
    pub(crate) plugin: String,
    pub(crate) path: String,
    pub(crate) parts: Vec<Part>,
    /// The requests whose results the plugin turned into this file's text.
    pub(crate) inputs: Vec<Request>,
    pub(crate) closed: bool,
    pub(crate) discarded: bool,
    pub(crate) share: Share,
    pub(crate) is_log: bool,
}

/// Whether a file belongs to this run, when the run covers only some nodes. As more becomes known,
/// a later variant overrides an earlier one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Share {
    #[default]
    Unquestioned,
    /// The file belongs to no node so far, so the first shard writes it.
    FirstShards,
    /// The plugin has seen this run's nodes or their output, and may have used that in the file.
    PresumedOwn,
    /// A job for a node outside this run would have written to the file.
    Others,
    Own,
}

impl Share {
    /// Returns whether the file will be dropped, unless more becomes known.
    pub fn is_foreign(self) -> bool {
        matches!(self, Self::FirstShards | Self::Others)
    }
}

/// One section's result. Its fields are boxed, because on a large cluster tens of thousands of
/// parts wait empty.
#[derive(Default)]
pub(crate) struct Part {
    pub(crate) draft: Option<Box<Draft>>,
    /// The attempts that were not chosen, oldest first.
    pub(crate) set_aside: Vec<Draft>,
    pub(crate) job: Option<Box<JobRecord>>,
    pub(crate) whole: bool,
}

impl Content {
    /// Returns the bytes that each part adds to the file.
    pub(crate) fn spools(&self) -> impl Iterator<Item = &Spool> {
        let drafts = self.parts.iter().flat_map(|part| &part.draft);
        drafts.map(|draft| &draft.spool)
    }

    pub(crate) fn set_aside(&self) -> impl Iterator<Item = &Spool> {
        let drafts = self.parts.iter().flat_map(|part| &part.set_aside);
        drafts.map(|draft| &draft.spool)
    }
}

/// What one attempt wrote.
pub(crate) struct Draft {
    pub(crate) spool: Spool,
    pub(crate) report: Report,
}
