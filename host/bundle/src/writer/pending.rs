//! The state that a file's handle and its sections share until the file is assembled.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use gather_redact::Redactor;
use parking_lot::Mutex;

use super::assemble;
use super::content::{Content, Part, Share};
use super::spool::Spool;
use super::state::State;

/// A file that is still being written. It is assembled when its handle and its last section have
/// been dropped.
pub(crate) struct PendingFile {
    pub(super) bundle: Arc<State>,
    bytes: Arc<AtomicU64>,
    pub(super) content: Mutex<Content>,
}

impl PendingFile {
    pub(crate) fn new(bundle: Arc<State>, content: Content) -> Self {
        Self {
            bundle,
            bytes: Arc::default(),
            content: Mutex::new(content),
        }
    }

    /// Appends an empty part, and returns its index.
    pub(crate) fn add_part(&self) -> usize {
        let parts = &mut self.content.lock().parts;
        parts.push(Part::default());
        parts.len() - 1
    }

    pub(crate) fn fill(&self, index: usize, part: Part) {
        self.content.lock().parts[index] = part;
    }

    pub(crate) fn learn(&self, share: Share) {
        let known = &mut self.content.lock().share;
        *known = share.max(*known);
    }

    pub(crate) fn expect_log(&self) {
        self.content.lock().is_log = true;
    }

    pub(crate) fn share(&self) -> Share {
        self.content.lock().share
    }

    pub(crate) fn new_spool(&self) -> Spool {
        Spool::new(self.bundle.clone(), self.bytes.clone())
    }

    pub(crate) fn redactor(&self) -> Option<&Redactor> {
        self.bundle.redactor()
    }
}

impl Drop for PendingFile {
    fn drop(&mut self) {
        let content = std::mem::take(self.content.get_mut());
        if let Err(error) = assemble::file(&self.bundle, content, self.new_spool()) {
            self.bundle.fail(&error);
        }
    }
}
