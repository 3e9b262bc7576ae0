//! Reads gzip of any number of members, and writes the edited content as one valid member.

use std::io::{self, Write};

use flate2::write::GzEncoder;
use flate2::{Compression, Decompress, FlushDecompress, Status};

use super::content::Content;

/// How many bytes are processed before output is passed on, however much the caller writes at once.
pub(super) const BLOCK: usize = 32 << 10;

const WINDOW_BITS: u8 = 15;

pub(super) struct Gzip {
    /// The decompressor of the current gzip member. It is `None` between members.
    member: Option<Decompress>,
    encoder: GzEncoder<Vec<u8>>,
    inflated: Vec<u8>,
    edited: Vec<u8>,
    expanded: u64,
    limit: u64,
    stopped: Option<String>,
}

impl Gzip {
    pub(super) fn new(limit: u64, level: Compression) -> Gzip {
        Gzip {
            member: None,
            encoder: GzEncoder::new(Vec::new(), level),
            inflated: vec![0; BLOCK],
            edited: Vec::new(),
            expanded: 0,
            limit,
            stopped: None,
        }
    }

    pub(super) fn push(
        &mut self,
        mut input: &[u8],
        content: &mut Content,
        output: &mut impl Write,
    ) -> io::Result<()> {
        while self.stopped.is_none() {
            if self.member.is_none() {
                // gzip itself accepts zeros after a member, as block devices pad with them.
                input = &input[crate::text::skip(input, 0, |byte| byte == 0)..];
                if input.is_empty() {
                    break;
                }
            }
            let (read, inflated) = self.inflate(input);
            input = &input[read..];
            content.push(&self.inflated[..inflated], &mut self.edited);
            self.deflate_whole_blocks(output)?;
            if read == 0 && inflated == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Finishes the output. Returns the reason if the input could not be read to its end.
    pub(super) fn finish(
        mut self,
        content: &mut Content,
        output: &mut impl Write,
    ) -> io::Result<Option<String>> {
        content.finish(&mut self.edited);
        self.deflate_whole_blocks(output)?;
        self.encoder.write_all(&self.edited)?;
        output.write_all(&self.encoder.finish()?)?;
        let cut = |_| format!("the gzip data is cut short after {} bytes", self.expanded);
        Ok(self.stopped.or(self.member.map(cut)))
    }

    /// Returns how many bytes of input were read, and how many bytes of `inflated` are valid.
    fn inflate(&mut self, input: &[u8]) -> (usize, usize) {
        let new_member = || Decompress::new_gzip(WINDOW_BITS);
        let member = self.member.get_or_insert_with(new_member);
        let (read_before, written_before) = (member.total_in(), member.total_out());
        let status = member.decompress(input, &mut self.inflated, FlushDecompress::None);
        let read = member.total_in() - read_before;
        let written = member.total_out() - written_before;
        let allowed = written.min(self.limit - self.expanded);
        self.expanded += allowed;
        let expanded = self.expanded;
        if allowed < written {
            let reason = format!("the gzip data expands past the limit of {expanded} bytes");
            self.stopped = Some(reason);
        } else if status.is_err() {
            self.stopped = Some(format!("the gzip data is corrupt after {expanded} bytes"));
        } else if matches!(status, Ok(Status::StreamEnd)) {
            self.member = None;
        }
        (read as usize, allowed as usize)
    }

    /// Feeds the compressor blocks of a fixed size, because its output depends on how its input is
    /// split.
    fn deflate_whole_blocks(&mut self, output: &mut impl Write) -> io::Result<()> {
        let whole = self.edited.len() / BLOCK * BLOCK;
        for block in self.edited[..whole].chunks(BLOCK) {
            self.encoder.write_all(block)?;
        }
        self.edited.drain(..whole);
        output.write_all(self.encoder.get_ref())?;
        self.encoder.get_mut().clear();
        Ok(())
    }
}
