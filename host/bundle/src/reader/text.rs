//! From a file's bytes to its text: gzip, byte order marks and UTF-16.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use bytesize::ByteSize;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::MAX_EXPANSION;

const BUFFER_BYTES: usize = 32 << 10;
const FREE_EXPANSION_BYTES: u64 = 256 << 20;

pub(crate) type Text = Box<dyn BufRead + Send>;

pub(crate) fn text(stored: impl Read + Send + 'static, stored_bytes: u64) -> io::Result<Text> {
    let mut text = buffered(stored.take(stored_bytes));
    if text.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        let limit = stored_bytes.saturating_mul(MAX_EXPANSION);
        text = buffered(Gunzip {
            decoder: Some(MultiGzDecoder::new(text)),
            bytes: 0,
            limit: limit.saturating_add(FREE_EXPANSION_BYTES),
        });
    }
    match text.fill_buf()? {
        [0xef, 0xbb, 0xbf, ..] => text.consume(3),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            text = buffered(DecodeReaderBytesBuilder::new().strip_bom(true).build(text));
        }
        _ => {}
    }
    Ok(text)
}

fn buffered(input: impl Read + Send + 'static) -> Text {
    Box::new(BufReader::with_capacity(BUFFER_BYTES, input))
}

struct Gunzip {
    /// `None` once it has met damage.
    decoder: Option<MultiGzDecoder<Text>>,
    bytes: u64,
    limit: u64,
}

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match self.decoder.as_mut().map_or(Ok(0), |it| it.read(buffer)) {
            // The report of a node that hung is cut short, and is the one that matters.
            Err(error) if error.raw_os_error().is_none() => {
                self.decoder = None;
                0
            }
            read => read?,
        };
        self.bytes += count as u64;
        if self.bytes > self.limit {
            let cause = format!("it expands past its limit of {}", ByteSize(self.limit));
            return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
        }
        Ok(count)
    }
}
