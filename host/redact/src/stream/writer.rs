//! The outermost layer of a stream, which tells gzip from everything else.

use std::io::{self, Write};

use flate2::Compression;

use super::content::Content;
use super::gzip::{BLOCK, Gzip};
use super::lines::Lines;
use super::report::Report;
use crate::edit::Editor;

/// How many bytes one gzip stream may expand to, unless [`Stream::with_expansion_limit`] is used.
pub const GZIP_EXPANSION_LIMIT: u64 = 2 << 30;

/// A run compresses many bug reports at once and waits for them, so speed matters more than size.
const LEVEL: Compression = Compression::new(3);

const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 0x08];

/// A writer that edits what passes through it. The output does not depend on how the input is
/// split into writes, so an unfinished line is held back, even by `flush`, until [`Self::finish`].
pub struct Stream<W: Write> {
    output: W,
    format: Format,
    content: Content,
    expansion_limit: u64,
    level: Compression,
    ready: Vec<u8>,
}

enum Format {
    /// The input so far is the first bytes of gzip's magic number. This holds how many.
    Unknown(usize),
    Plain,
    Gzip(Box<Gzip>),
}

impl<W: Write> Stream<W> {
    pub(crate) fn new(editor: impl Editor + 'static, output: W) -> Stream<W> {
        Stream {
            output,
            format: Format::Unknown(0),
            content: Content::new(Lines::new(Box::new(editor))),
            expansion_limit: GZIP_EXPANSION_LIMIT,
            level: LEVEL,
            ready: Vec::new(),
        }
    }

    /// Replaces [`GZIP_EXPANSION_LIMIT`]. Call it before the first write.
    pub fn with_expansion_limit(mut self, bytes: u64) -> Stream<W> {
        self.expansion_limit = bytes;
        self
    }

    /// Writes gzip without compressing it, which saves time if the output is only temporary.
    pub fn without_compression(mut self) -> Stream<W> {
        self.level = Compression::none();
        self
    }

    /// Writes what was held back, and returns the writer without flushing it.
    pub fn finish(mut self) -> io::Result<(W, Report)> {
        if let Format::Unknown(seen) = self.format {
            self.content.push(&GZIP_MAGIC[..seen], &mut self.ready);
        }
        let truncated = if let Format::Gzip(gzip) = self.format {
            gzip.finish(&mut self.content, &mut self.output)?
        } else {
            self.content.finish(&mut self.ready);
            self.output.write_all(&self.ready)?;
            None
        };
        let mut report = self.content.into_report();
        report.truncated = truncated;
        Ok((self.output, report))
    }

    fn push(&mut self, input: &[u8]) -> io::Result<()> {
        match &mut self.format {
            Format::Gzip(gzip) => gzip.push(input, &mut self.content, &mut self.output),
            Format::Plain => {
                self.ready.clear();
                self.content.push(input, &mut self.ready);
                let written = self.output.write_all(&self.ready);
                self.ready.clear();
                written
            }
            Format::Unknown(seen) => {
                let (held, missing) = GZIP_MAGIC.split_at(*seen);
                if input.starts_with(missing) {
                    self.format =
                        Format::Gzip(Box::new(Gzip::new(self.expansion_limit, self.level)));
                } else if missing.starts_with(input) {
                    *seen += input.len();
                    return Ok(());
                } else {
                    self.format = Format::Plain;
                }
                self.push(held)?;
                self.push(input)
            }
        }
    }
}

impl<W: Write> Write for Stream<W> {
    fn write(&mut self, input: &[u8]) -> io::Result<usize> {
        input.chunks(BLOCK).try_for_each(|block| self.push(block))?;
        Ok(input.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
