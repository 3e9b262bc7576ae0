//! Cuts a log at line boundaries. Each container's part, and each file under a heading, is cut
//! separately.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use crate::format::Kept;
use crate::format::paths::is_compressed;
use crate::reader::text::{each_line, gunzip};
use crate::writer::archive::LEVEL;
use crate::writer::deflate::{Segment, begin_gzip, end_gzip};

const HEAD_BYTES: u64 = 4 << 10;
/// A log with more parts than this has interleaved sources and is in time order, so it is cut as
/// one part.
const MAX_PARTS: usize = 256;
/// A part always keeps its last line, unless that line is longer than this.
const MAX_LAST_LINE_BYTES: u64 = 4 << 10;

pub(super) struct Log {
    pub(super) kept: Kept,
    /// The lines that findings cite. They must keep their numbers, so if there are any, each line
    /// that is cut leaves an empty one.
    cited: BTreeSet<u64>,
    parts: OnceLock<Vec<Part>>,
}

/// One part of a log, as offsets in the unzipped text.
struct Part {
    start: u64,
    after_heading: u64,
    last_line: u64,
    end: u64,
}

#[derive(PartialEq, Eq)]
pub(super) enum Remaining {
    All,
    Some,
    Nothing,
}

impl Log {
    /// Returns `None` for binary data and UTF-16, which cannot be cut into lines.
    pub(super) fn of_text(
        source: &Path,
        kept: Kept,
        cited: BTreeSet<u64>,
    ) -> io::Result<Option<Self>> {
        let mut head = Vec::new();
        open(source)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        let parts = OnceLock::new();
        Ok((!head.is_empty() && !head.contains(&0)).then_some(Self { kept, cited, parts }))
    }

    pub(super) fn is_cited(&self) -> bool {
        !self.cited.is_empty()
    }

    /// Writes about `fraction` of the log. The output is gzip if the source is.
    pub(super) fn cut(&self, source: &Path, fraction: f64, output: File) -> io::Result<Remaining> {
        let mut output = BufWriter::new(output);
        let left = if is_compressed(&source.to_string_lossy()) {
            begin_gzip(&mut output)?;
            let mut text = BufWriter::with_capacity(64 << 10, Segment::new(&mut output, LEVEL));
            let left = self.copy(source, fraction, &mut text)?;
            text.flush()?;
            let segment = text.get_mut();
            let crc = segment.end()?;
            end_gzip(segment.output(), &crc)?;
            left
        } else {
            self.copy(source, fraction, &mut output)?
        };
        output.flush().map(|()| left)
    }

    fn copy(&self, source: &Path, fraction: f64, output: &mut impl Write) -> io::Result<Remaining> {
        let parts = self.parts(source)?;
        let allowance = allowance(parts, fraction);
        let mut parts = parts.iter().peekable();
        let (mut has_kept, mut has_cut) = (false, false);
        let (mut keeps, mut number) = (false, 0);
        each_piece(source, |piece, at, starts_line| {
            if starts_line {
                number += 1;
                while parts.next_if(|part| part.end <= at.start).is_some() {}
                keeps = self.cited.contains(&number)
                    || parts.peek().is_some_and(|part| match self.kept {
                        Kept::FirstLines => at.end <= allowance,
                        _ => part.keeps_as_newest(at.start, allowance),
                    });
            }
            has_kept |= keeps;
            has_cut |= !keeps;
            match keeps {
                true => output.write_all(piece),
                false if self.is_cited() && starts_line => output.write_all(b"\n"),
                false => Ok(()),
            }
        })?;
        Ok(match (has_kept, has_cut) {
            (_, false) => Remaining::All,
            (true, true) => Remaining::Some,
            (false, true) => Remaining::Nothing,
        })
    }

    fn parts(&self, source: &Path) -> io::Result<&[Part]> {
        if let Some(parts) = self.parts.get() {
            return Ok(parts);
        }
        let (mut parts, mut container) = (Vec::<Part>::new(), Vec::new());
        let mut splits = self.kept == Kept::NewestLines;
        each_piece(source, |piece, at, starts_line| {
            let may_begin = splits && starts_line;
            let is_heading = may_begin && is_heading(piece);
            let other = prefix(piece).filter(|prefix| may_begin && *prefix != container);
            if let Some(other) = other {
                other.clone_into(&mut container);
            }
            if parts.is_empty() || is_heading || other.is_some() {
                parts.push(Part {
                    start: at.start,
                    after_heading: if is_heading { at.end } else { at.start },
                    last_line: at.start,
                    end: at.end,
                });
            }
            if parts.len() > MAX_PARTS {
                parts.truncate(1);
                splits = false;
            }
            if let Some(part) = parts.last_mut() {
                part.end = at.end;
                if starts_line && !piece.trim_ascii().is_empty() {
                    part.last_line = at.start;
                }
            }
            Ok(())
        })?;
        Ok(self.parts.get_or_init(|| parts))
    }
}

impl Part {
    fn keeps_as_newest(&self, line_start: u64, allowance: u64) -> bool {
        let to_end = self.end - line_start;
        line_start < self.after_heading
            || to_end <= allowance
            || (line_start >= self.last_line && to_end <= MAX_LAST_LINE_BYTES)
    }
}

/// Returns how many bytes each part may keep. Room that short parts do not need goes to the long
/// ones.
fn allowance(parts: &[Part], fraction: f64) -> u64 {
    let mut lengths: Vec<u64> = parts.iter().map(|part| part.end - part.start).collect();
    lengths.sort_unstable();
    let mut room = (lengths.iter().sum::<u64>() as f64 * fraction) as u64;
    for (index, length) in lengths.iter().enumerate() {
        let even = room / (lengths.len() - index) as u64;
        if *length > even {
            return even;
        }
        room -= length;
    }
    u64::MAX
}

/// Returns `POD/CONTAINER` from kubectl's `[pod/POD/CONTAINER]` prefix.
fn prefix(line: &[u8]) -> Option<&[u8]> {
    let rest = line.strip_prefix(b"[pod/")?;
    Some(&rest[..rest.iter().position(|&byte| byte == b']')?])
}

fn is_heading(line: &[u8]) -> bool {
    line.starts_with(b"==> ") && line.trim_ascii_end().ends_with(b" <==")
}

/// Visits each line, or each piece of a very long one, with its offsets and whether it starts a
/// line.
fn each_piece(
    source: &Path,
    mut visit: impl FnMut(&[u8], Range<u64>, bool) -> io::Result<()>,
) -> io::Result<()> {
    let (mut position, mut starts_line) = (0, true);
    each_line(&mut open(source)?, |piece| {
        let start = position;
        position += piece.len() as u64;
        let started = std::mem::replace(&mut starts_line, piece.ends_with(b"\n"));
        visit(piece, start..position, started)
    })
}

fn open(source: &Path) -> io::Result<Box<dyn Read>> {
    let file = File::open(source)?;
    Ok(match is_compressed(&source.to_string_lossy()) {
        true => Box::new(gunzip(BufReader::new(file), u64::MAX)),
        false => Box::new(file),
    })
}
