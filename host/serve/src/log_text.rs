//! Turns a stored log back into what the kubelet would send, a piece at a time.

use std::io::{self, BufRead, Read, Write};

use gather_bundle::View;
use jiff::Timestamp;
use memchr::memmem;

use crate::log_index::Source;

/// A longer line is read in several pieces.
const PIECE_BYTES: u64 = 64 << 10;

/// The options of `kubectl logs`.
pub(crate) struct LogOptions {
    pub(crate) timestamps: bool,
    pub(crate) since: Option<Timestamp>,
    pub(crate) tail: Option<u64>,
    pub(crate) limit_bytes: Option<usize>,
}

pub(crate) struct LogText {
    source: Source,
    /// Whether the first line has a timestamp. It is `None` if the log is empty.
    stamped: Option<bool>,
}

impl LogText {
    pub(crate) fn open(view: &View, source: Source) -> io::Result<Self> {
        let mut stamped = None;
        each_piece(view, &source, |piece, _| {
            stamped = Some(split_timestamp(piece).is_some());
            Ok(false)
        })?;
        Ok(Self { source, stamped })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.stamped.is_none()
    }

    pub(crate) fn has_timestamps(&self) -> bool {
        self.stamped == Some(true)
    }

    /// Writes the log. As in the kubelet, `tail` is applied first and `since` second.
    pub(crate) fn write(
        &self,
        view: &View,
        options: &LogOptions,
        into: &mut dyn Write,
    ) -> io::Result<()> {
        let skipped = match options.tail {
            Some(tail) => self.count_lines(view)?.saturating_sub(tail),
            None => 0,
        };
        let mut room = options.limit_bytes.unwrap_or(usize::MAX);
        let (mut lines, mut wanted) = (0, false);
        each_piece(view, &self.source, |mut piece, starts_line| {
            if starts_line {
                lines += 1;
                wanted = lines > skipped;
                if let Some((time, rest)) = split_timestamp(piece).filter(|_| self.has_timestamps())
                {
                    wanted &= options.since.is_none_or(|since| time >= since);
                    piece = if options.timestamps { piece } else { rest };
                }
            }
            if wanted {
                let piece = &piece[..piece.len().min(room)];
                into.write_all(piece)?;
                room -= piece.len();
            }
            Ok(room > 0)
        })
    }

    fn count_lines(&self, view: &View) -> io::Result<u64> {
        let mut lines = 0;
        each_piece(view, &self.source, |_, starts_line| {
            lines += u64::from(starts_line);
            Ok(true)
        })?;
        Ok(lines)
    }
}

/// Calls `take` with each piece of the log, without its prefix, and with whether it starts a line.
/// Stops when `take` returns `false`.
fn each_piece(
    view: &View,
    source: &Source,
    mut take: impl FnMut(&[u8], bool) -> io::Result<bool>,
) -> io::Result<()> {
    let mut file = view.read(&source.file)?;
    let [from, to] = source.range.unwrap_or([0, u64::MAX]);
    io::copy(&mut file.by_ref().take(from), &mut io::sink())?;
    let mut file = file.take(to.saturating_sub(from));

    let is_gathers = view.is_gathers();
    // kubectl joins an unfinished last line to the first line of the next container.
    let joint = source.prefix.as_ref().filter(|_| !is_gathers);
    let joint = joint.map(|prefix| memmem::Finder::new(&prefix.of_pod));
    let (mut buffer, mut starts_line, mut is_ours) = (Vec::new(), true, true);
    while file
        .by_ref()
        .take(PIECE_BYTES)
        .read_until(b'\n', &mut buffer)?
        > 0
    {
        let mut rest = buffer.as_slice();
        while !rest.is_empty() {
            let next = joint.as_ref().and_then(|joint| joint.find(&rest[1..]));
            let (mut piece, after) = rest.split_at(next.map_or(rest.len(), |at| at + 1));
            if let (Some(prefix), true) = (&source.prefix, starts_line) {
                let own = piece.strip_prefix(prefix.whole.as_bytes());
                is_ours = own.is_some();
                piece = own.unwrap_or(piece);
            }
            // Every line that gather collects has a timestamp, so an empty one marks a line that
            // `--max-size` cut.
            let was_cut = starts_line && piece == b"\n" && is_gathers;
            if is_ours && !was_cut && !take(piece, starts_line)? {
                return Ok(());
            }
            starts_line = !after.is_empty() || piece.ends_with(b"\n");
            rest = after;
        }
        buffer.clear();
    }
    Ok(())
}

/// Splits off the kubelet's timestamp. It has nine decimals and a space, which tells it from a
/// program's own.
fn split_timestamp(line: &[u8]) -> Option<(Timestamp, &[u8])> {
    const SECONDS: usize = "2006-01-02T15:04:05".len();
    const IN_UTC: usize = SECONDS + ".999999999Z".len();
    const WITH_OFFSET: usize = SECONDS + ".999999999+07:00".len();
    let end = [IN_UTC, WITH_OFFSET]
        .into_iter()
        .find(|&end| line.get(end) == Some(&b' '))?;
    let decimals = &line[SECONDS + 1..IN_UTC - 1];
    if !decimals.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let time = str::from_utf8(&line[..end]).ok()?.parse().ok()?;
    Some((time, &line[end + 1..]))
}
