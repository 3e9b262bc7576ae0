//! A file of the bundle while it is being collected: ordered parts that fill in any order.

use std::io::{self, Write};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use gather_redact::Redactor;

use crate::bundle::lock;
use crate::section::Draft;
use crate::spool::Spool;
use crate::{Bundle, JobRecord, PathError, Section, assemble};

/// The writer's handle. Dropped without [`OutputFile::close`], the file is kept as incomplete.
pub struct OutputFile {
    state: Arc<FileState>,
    /// Consecutive writes share a section, so that a secret split between two is still seen.
    text: Option<Section>,
    text_is_whole: bool,
}

/// When the handle and the last section let go of this, the file is put together.
pub(crate) struct FileState {
    bundle: Bundle,
    bytes: Arc<AtomicU64>,
    content: Mutex<Content>,
}

#[derive(Default)]
pub(crate) struct Content {
    pub(crate) plugin: String,
    pub(crate) path: String,
    pub(crate) parts: Vec<Part>,
    /// Requests whose results the plugin made into text.
    pub(crate) inputs: Vec<String>,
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

impl OutputFile {
    pub(crate) fn new(bundle: Bundle, plugin: &str, path: String) -> Self {
        let content = Content {
            plugin: plugin.to_owned(),
            path,
            ..Content::default()
        };
        let state = FileState {
            bundle,
            bytes: Arc::default(),
            content: Mutex::new(content),
        };
        Self {
            state: Arc::new(state),
            text: None,
            text_is_whole: true,
        }
    }

    pub fn path(&self) -> String {
        lock(&self.state.content).path.clone()
    }

    /// Whether the run that is being resumed already collected this file whole.
    pub fn is_kept(&self) -> bool {
        self.state.bundle.is_kept(&self.path())
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let text = self.text.get_or_insert_with(|| self.state.add_section());
        text.write_all(bytes)
            .inspect_err(|_| self.text_is_whole = false)
    }

    pub fn section(&mut self) -> Section {
        self.end_text();
        self.state.add_section()
    }

    /// An empty section that is to be finished with the outcome of `request`.
    pub fn dependency(&mut self, request: &str) -> Section {
        lock(&self.state.content).inputs.push(request.to_owned());
        self.state.add_section()
    }

    pub fn move_to(&mut self, path: &str) -> Result<(), PathError> {
        let mut claims = lock(&self.state.bundle.0.claims);
        let new = claims.claim(path)?;
        let old = std::mem::replace(&mut lock(&self.state.content).path, new);
        claims.release(&old);
        Ok(())
    }

    pub fn learn(&self, share: Share) {
        self.state.learn(share);
    }

    pub fn close(self) {
        lock(&self.state.content).closed = true;
    }

    pub fn discard(self) {
        let path = self.path();
        lock(&self.state.content).discarded = true;
        lock(&self.state.bundle.0.claims).release(&path);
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

impl FileState {
    fn add_section(self: &Arc<Self>) -> Section {
        let parts = &mut lock(&self.content).parts;
        parts.push(Part::default());
        Section::new(self.clone(), parts.len() - 1)
    }

    pub(crate) fn fill(&self, index: usize, part: Part) {
        lock(&self.content).parts[index] = part;
    }

    pub(crate) fn learn(&self, share: Share) {
        let known = &mut lock(&self.content).share;
        *known = share.max(*known);
    }

    pub(crate) fn expect_log(&self) {
        lock(&self.content).is_log = true;
    }

    pub(crate) fn share(&self) -> Share {
        lock(&self.content).share
    }

    pub(crate) fn new_spool(&self) -> Spool {
        Spool::new(self.bundle.clone(), self.bytes.clone())
    }

    pub(crate) fn redactor(&self) -> Option<&Redactor> {
        self.bundle.redactor()
    }
}

impl Drop for FileState {
    fn drop(&mut self) {
        let content = std::mem::take(&mut *lock(&self.content));
        if let Err(error) = assemble::file(&self.bundle, content, self.new_spool()) {
            self.bundle.fail(&error);
        }
    }
}
