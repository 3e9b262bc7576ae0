//! Segments of DEFLATE data that are compressed separately and then joined into one gzip stream.
//! Unlike a file of many gzip members, one stream opens in every archive tool.

use std::io::{self, Write};

use flate2::{Compress, Compression, Crc, FlushCompress};
use parking_lot::Mutex;

const BUFFER_BYTES: usize = 64 << 10;
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];
const EMPTY_FINAL_BLOCK: [u8; 2] = [3, 0];

/// Compressors that can be reused. Each is one large aligned block, which glibc never reuses once
/// it is freed. A new one for each of 600 logs would cost 200 MiB.
static IDLE: Mutex<Vec<(Compression, Compress)>> = Mutex::new(Vec::new());

/// Writes DEFLATE data that can be joined to other segments: it ends on a byte boundary, has no
/// final block, and refers to nothing before its start.
pub(crate) struct Segment<W: Write> {
    output: W,
    compress: Option<Compress>,
    level: Compression,
    buffer: Vec<u8>,
    crc: Crc,
}

impl<W: Write> Segment<W> {
    pub(crate) fn new(output: W, level: Compression) -> Self {
        let mut idle = IDLE.lock();
        let reusable = idle.iter().position(|(of, _)| *of == level);
        Self {
            output,
            compress: reusable.map(|index| idle.swap_remove(index).1),
            level,
            buffer: Vec::with_capacity(BUFFER_BYTES),
            crc: Crc::new(),
        }
    }

    /// Ends the current segment and returns its checksum. Further writes begin another.
    pub(crate) fn end(&mut self) -> io::Result<Crc> {
        if self.compress.as_ref().is_some_and(|c| c.total_in() > 0) {
            self.deflate(&[], FlushCompress::Sync)?;
            self.compress.iter_mut().for_each(Compress::reset);
        }
        Ok(std::mem::take(&mut self.crc))
    }

    pub(crate) fn output(&mut self) -> &mut W {
        &mut self.output
    }

    fn deflate(&mut self, mut input: &[u8], flush: FlushCompress) -> io::Result<()> {
        let new = || Compress::new(self.level, false);
        let compress = self.compress.get_or_insert_with(new);
        loop {
            let before = compress.total_in();
            self.buffer.clear();
            compress.compress_vec(input, &mut self.buffer, flush)?;
            input = &input[(compress.total_in() - before) as usize..];
            self.output.write_all(&self.buffer)?;
            if input.is_empty() && self.buffer.len() < self.buffer.capacity() {
                return Ok(());
            }
        }
    }
}

impl<W: Write> Drop for Segment<W> {
    fn drop(&mut self) {
        let unused = self.compress.take().filter(|c| c.total_in() == 0);
        IDLE.lock()
            .extend(unused.map(|compress| (self.level, compress)));
    }
}

impl<W: Write> Write for Segment<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.deflate(bytes, FlushCompress::None)?;
        self.crc.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn begin_gzip(output: &mut impl Write) -> io::Result<()> {
    output.write_all(&GZIP_HEADER)
}

/// Writes the gzip trailer. `crc` covers all the segments together.
pub(crate) fn end_gzip(output: &mut impl Write, crc: &Crc) -> io::Result<()> {
    output.write_all(&EMPTY_FINAL_BLOCK)?;
    output.write_all(&crc.sum().to_le_bytes())?;
    output.write_all(&crc.amount().to_le_bytes())
}
