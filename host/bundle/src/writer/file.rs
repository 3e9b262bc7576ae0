//! A file of the bundle while it is being collected. Its sections have a fixed order, but can be
//! filled in any order.

use std::io::{self, Write};
use std::sync::Arc;

use super::claims::PathError;
use super::content::{Content, Share};
use super::pending::PendingFile;
use super::section::Section;
use super::state::State;
use crate::format::Request;

/// A handle for writing one file. If it is dropped without [`OutputFile::close`], the file is kept
/// and marked as incomplete.
pub struct OutputFile {
    state: Arc<PendingFile>,
    /// The section that consecutive writes share, so that a secret which is split between two
    /// writes is still masked.
    text: Option<Section>,
    text_is_whole: bool,
}

impl OutputFile {
    pub(crate) fn new(bundle: Arc<State>, plugin: &str, path: String) -> Self {
        let content = Content {
            plugin: plugin.to_owned(),
            path,
            ..Content::default()
        };
        Self {
            state: Arc::new(PendingFile::new(bundle, content)),
            text: None,
            text_is_whole: true,
        }
    }

    pub fn path(&self) -> String {
        self.state.content.lock().path.clone()
    }

    /// Returns whether the run that is being resumed already collected all of this file.
    pub fn is_kept(&self) -> bool {
        self.state.bundle.is_kept(&self.path())
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let text = self
            .text
            .get_or_insert_with(|| Section::append_to(&self.state));
        text.write_all(bytes)
            .inspect_err(|_| self.text_is_whole = false)
    }

    pub fn section(&mut self) -> Section {
        self.end_text();
        Section::append_to(&self.state)
    }

    /// Adds an empty section, which the caller finishes with the outcome of `request`.
    pub fn dependency(&mut self, request: &Request) -> Section {
        self.state.content.lock().inputs.push(request.clone());
        Section::append_to(&self.state)
    }

    pub fn move_to(&mut self, path: &str) -> Result<(), PathError> {
        let mut claims = self.state.bundle.claims.lock();
        let new = claims.claim(path)?;
        let old = std::mem::replace(&mut self.state.content.lock().path, new);
        claims.release(&old);
        Ok(())
    }

    pub fn learn(&self, share: Share) {
        self.state.learn(share);
    }

    pub fn close(self) {
        self.state.content.lock().closed = true;
    }

    pub fn discard(self) {
        let path = self.path();
        self.state.content.lock().discarded = true;
        self.state.bundle.claims.lock().release(&path);
    }

    /// Writes out the text that the redactor still holds back.
    pub fn flush(&mut self) -> io::Result<()> {
        let sealed = self.text.as_mut().map_or(Ok(()), Section::seal);
        self.text_is_whole &= sealed.is_ok();
        self.end_text();
        sealed
    }

    fn end_text(&mut self) {
        if let Some(text) = self.text.take() {
            text.finish(None, self.text_is_whole);
        }
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        self.end_text();
    }
}
