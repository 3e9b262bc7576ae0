//! Holds the redacted bytes of a section until its file can be put together.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytesize::ByteSize;

use super::disk::{TempPath, private_file};
use super::state::State;

/// A section with more than this moves to disk, because thousands may be waiting at once.
const IN_MEMORY_BYTES: usize = 16 << 10;
const WRITE_BUFFER_BYTES: usize = 64 << 10;

pub(crate) struct Spool {
    bundle: Arc<State>,
    file_bytes: Arc<AtomicU64>,
    len: u64,
    /// How much of `len` counts against the limits.
    charged: u64,
    memory: Vec<u8>,
    disk: Option<TempPath>,
    writer: Option<BufWriter<File>>,
}

impl Spool {
    pub(crate) fn new(bundle: Arc<State>, file_bytes: Arc<AtomicU64>) -> Self {
        Self {
            bundle,
            file_bytes,
            len: 0,
            charged: 0,
            memory: Vec::new(),
            disk: None,
            writer: None,
        }
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    /// Flushes, and frees the file descriptor and the buffer. Nothing may be written afterwards.
    pub(crate) fn close(&mut self) -> io::Result<()> {
        self.memory.shrink_to_fit();
        let flushed = self.writer.take().map_or(Ok(()), |mut file| file.flush());
        flushed.inspect_err(|error| self.bundle.fail(error))
    }

    /// Stops counting the bytes towards the limits, while they are set aside or before they are
    /// dropped.
    pub(crate) fn refund(&mut self) {
        let charged = std::mem::take(&mut self.charged);
        self.file_bytes.fetch_sub(charged, Relaxed);
        self.bundle.bytes.fetch_sub(charged, Relaxed);
    }

    /// Counts all bytes towards the limits, including those that were refunded.
    pub(crate) fn charge(&mut self) {
        let due = self.len - std::mem::replace(&mut self.charged, self.len);
        self.file_bytes.fetch_add(due, Relaxed);
        self.bundle.bytes.fetch_add(due, Relaxed);
    }

    /// Writes without checking the limits. Use it for bytes that were within them when they were
    /// collected.
    pub(crate) fn write_past_limits(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.store(bytes)
            .inspect_err(|error| self.bundle.fail(error))?;
        self.len += bytes.len() as u64;
        self.charge();
        Ok(())
    }

    pub(crate) fn reader(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match &self.disk {
            Some(path) => Box::new(File::open(&path.0)?),
            None => Box::new(self.memory.as_slice()),
        })
    }

    /// Takes the file that holds the bytes, if there is one, so that a large log need not be
    /// copied.
    pub(crate) fn take_disk(&mut self) -> Option<TempPath> {
        self.disk.take()
    }

    pub(crate) fn copy_to(&self, output: &mut File) -> io::Result<()> {
        match &self.disk {
            Some(path) => io::copy(&mut File::open(&path.0)?, output).map(drop),
            None => output.write_all(&self.memory),
        }
    }

    fn check_room(&self, bytes: u64) -> io::Result<()> {
        let shared = &self.bundle;
        let quotas = [
            (&*self.file_bytes, shared.limits.file_bytes, "file"),
            (&shared.bytes, shared.limits.bundle_bytes, "bundle"),
        ];
        for (used, limit, what) in quotas {
            if used.load(Relaxed) + bytes > limit {
                let limit = ByteSize(limit);
                let message = format!("the {what} would pass {limit}; --{what}-limit raises that");
                return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
            }
        }
        Ok(())
    }

    fn store(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Some(writer) = &mut self.writer {
            return writer.write_all(bytes);
        }
        if self.memory.len() + bytes.len() <= IN_MEMORY_BYTES {
            self.memory.extend_from_slice(bytes);
            return Ok(());
        }
        let path = self.disk.insert(self.bundle.temp_path());
        let file = private_file().open(&path.0)?;
        let writer = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file);
        let writer = self.writer.insert(writer);
        writer.write_all(&std::mem::take(&mut self.memory))?;
        writer.write_all(bytes)
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.check_room(bytes.len() as u64)?;
        self.write_past_limits(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
