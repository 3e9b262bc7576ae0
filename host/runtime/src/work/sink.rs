//! Where a job's bytes go.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gather_bundle::Section;
use gather_cluster::Failure;

use crate::budget::{ALL_CAPTURES_BYTES, CAPTURE_BYTES};
use crate::context::Context;

// Public only because the generated bindings re-export it.
#[allow(unreachable_pub)]
pub enum Sink {
    /// A part of a file in the bundle.
    Section(Box<Section>),
    Capture(Capture),
    /// The file is not needed: a resumed run already has it, or its node is out of scope.
    Kept,
    /// The plugin may not write the file.
    Refused(Failure),
    Nowhere,
}

/// Output that the guest will read. It counts against the plugin's limit until it is dropped.
#[derive(Default)]
#[allow(unreachable_pub)]
pub struct Capture {
    pub(crate) bytes: Vec<u8>,
    charged: usize,
    of_plugin: Arc<AtomicUsize>,
}

impl Sink {
    pub(crate) fn capture(context: &Context) -> Self {
        Self::Capture(Capture {
            bytes: Vec::new(),
            charged: 0,
            of_plugin: context.captured_bytes.clone(),
        })
    }

    /// Prepares for another attempt. A file keeps the longest one if none succeeds.
    pub(crate) fn restart(&mut self) {
        match self {
            Self::Section(section) => section.restart(),
            Self::Capture(capture) => capture.bytes.clear(),
            Self::Kept | Self::Refused(_) | Self::Nowhere => {}
        }
    }

    pub(crate) fn expect_log(&self) {
        if let Self::Section(section) = self {
            section.expect_log();
        }
    }

    pub(crate) fn add_redactions(&mut self, count: u64) {
        if let Self::Section(section) = self {
            section.add_redactions(count);
        }
    }
}

impl Capture {
    pub(crate) fn redact(&mut self, context: &Context) -> io::Result<()> {
        let Some(redactor) = context.run.bundle.redactor() else {
            return Ok(());
        };
        let raw = std::mem::take(&mut self.bytes);
        let mut stream = redactor.stream(Vec::new());
        stream.write_all(&raw)?;
        self.bytes = stream.finish()?.0;
        Ok(())
    }

    fn add(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.charged += bytes.len();
        let all = self.of_plugin.fetch_add(bytes.len(), Relaxed) + bytes.len();
        if self.bytes.len() + bytes.len() > CAPTURE_BYTES || all > ALL_CAPTURES_BYTES {
            let (one, all) = (CAPTURE_BYTES >> 20, ALL_CAPTURES_BYTES >> 20);
            let message =
                format!("a capture may hold {one} MiB, and a plugin's captures {all} MiB in all");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.of_plugin.fetch_sub(self.charged, Relaxed);
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Section(section) => return section.write(bytes),
            Self::Capture(capture) => capture.add(bytes)?,
            Self::Kept | Self::Refused(_) | Self::Nowhere => {}
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
