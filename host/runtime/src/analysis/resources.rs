//! The host's side of the searches and object readers that an analyzer holds.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use gather_view::{Hit, Patterns};

pub struct Objects {
    pub(super) path: String,
    pub(super) reader: Result<gather_view::Objects, String>,
    pub(super) has_given_any: bool,
    pub(super) first_failure: Option<io::Error>,
}

#[derive(Default)]
pub struct Search {
    /// The patterns so far. They move into `running` when the first page is requested.
    pub(super) patterns: Patterns,
    pub(super) running: Option<gather_view::Search>,
    /// The hits that the analyzer has not fetched yet, each with the path of its file.
    pub(super) found: VecDeque<(Arc<str>, Hit)>,
    pub(super) count: usize,
    pub(super) bytes: usize,
}
