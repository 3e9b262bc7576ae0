//! What has been collected so far for one file of the bundle.

use gather_redact::Report;

use super::spool::Spool;
use crate::format::{JobRecord, Request};

#[derive(Default)]
pub(crate) struct Content {
    pub(crate) plugin: String,
    pub(crate) path: String,
    pub(crate) parts: Vec<Part>,
    /// Requests whose results the plugin made into text.
    pub(crate) inputs: Vec<Request>,
    pub(crate) closed: bool,
    pub(crate) discarded: bool,
    pub(crate) share: Share,
    pub(crate) is_log: bool,
}

/// What a run that is about only some nodes has learnt of whether a file is its own.
/// Each value overrules those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Share {
    #[default]
    Unquestioned,
    /// The file is of no node so far, which leaves it to the first shard.
    FirstShards,
    /// Its plugin has seen this run's nodes or their output, and may have used that here.
    PresumedOwn,
    /// A job of a node that this run is not about was to feed the file.
    Others,
    Own,
}

impl Share {
    /// Whether the file is dropped, unless more is learnt.
    pub fn is_foreign(self) -> bool {
        matches!(self, Self::FirstShards | Self::Others)
    }
}

/// Boxed, since on a large cluster tens of thousands wait empty.
#[derive(Default)]
pub(crate) struct Part {
    pub(crate) draft: Option<Box<Draft>>,
    /// The other attempts, oldest first.
    pub(crate) set_aside: Vec<Draft>,
    pub(crate) job: Option<Box<JobRecord>>,
    pub(crate) whole: bool,
}

impl Content {
    /// What each part will put in the file.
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
