//! Walks a `.tar.gz`, or the `.tar` that some browsers make of it.

use std::cell::Cell;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use bytesize::ByteSize;
use flate2::bufread::MultiGzDecoder;
use sha2::{Digest, Sha256};
use tar::EntryType;

use super::entry::{Blamed, Visit};
use super::{Entry, MAX_ENTRIES, Oddity, StoredError};
use crate::paths::is_plain;

/// Logs shrink to about a twentieth, and zeros to a thousandth.
const MAX_EXPANSION: u64 = 200;
const FREE_EXPANSION_BYTES: u64 = 1 << 30;
/// The `tar` crate holds long names and pax headers in memory, whatever their size.
const MAX_HEADER_BYTES: u64 = 1 << 20;
const SHOWN_NAME_CHARS: usize = 200;

/// Visits all but folders, by their names in the archive, top folder included.
pub fn walk(path: &Path, visit: &mut Visit<'_>) -> Result<(), StoredError> {
    let (input, stored_bytes) = open(path)?;
    let limit = stored_bytes
        .saturating_mul(MAX_EXPANSION)
        .saturating_add(FREE_EXPANSION_BYTES);
    let allowance = Cell::new(MAX_HEADER_BYTES);
    let blame = |cause: io::Error| match cause.kind() {
        ErrorKind::UnexpectedEof => StoredError::Cut(path.into()),
        ErrorKind::FileTooLarge => StoredError::PastLimit {
            path: path.into(),
            what: format!(
                "a header or padding of more than {}",
                ByteSize(MAX_HEADER_BYTES)
            ),
        },
        _ => StoredError::Damaged {
            path: path.into(),
            cause,
        },
    };
    let mut archive = tar::Archive::new(Metered {
        input,
        allowance: &allowance,
        position: 0,
    });
    // This reads on to gzip's checksum, and finds what hides behind the end marker.
    archive.set_ignore_zeros(true);

    // Digests, so that long names take no more memory than short ones.
    let mut seen = HashSet::new();
    for (count, entry) in archive.entries().map_err(blame)?.enumerate() {
        let mut entry = entry.map_err(blame)?;
        if count == MAX_ENTRIES {
            return Err(StoredError::too_many_entries(path));
        }
        if entry.raw_file_position().saturating_add(entry.size()) > limit {
            return Err(StoredError::ExpandsTooFar {
                path: path.into(),
                limit: ByteSize(limit),
            });
        }
        allowance.set(entry.size() + MAX_HEADER_BYTES);

        let stored_name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let name = stored_name.trim_start_matches("./");
        let flow = match entry.header().entry_type() {
            EntryType::XGlobalHeader => continue,
            EntryType::Directory
                if matches!(name, "" | ".") || is_safe(name.trim_end_matches('/')) =>
            {
                continue;
            }
            _ if !is_safe(name) => {
                let shown: String = name.chars().take(SHOWN_NAME_CHARS).collect();
                visit(&shown, Entry::Odd(Oddity::UnsafeName))
            }
            _ if !seen.insert(Sha256::digest(name)) => visit(name, Entry::Odd(Oddity::Doubled)),
            EntryType::Regular | EntryType::Continuous => {
                visit(name, Entry::File(&mut Blamed(&mut entry, blame)))
            }
            EntryType::Link | EntryType::Symlink => visit(name, Entry::Odd(Oddity::Link)),
            _ => visit(name, Entry::Odd(Oddity::Special)),
        };
        if flow?.is_break() {
            break;
        }
    }
    Ok(())
}

/// The top folder does not count towards a path's length.
fn is_safe(name: &str) -> bool {
    name.splitn(2, '/').all(is_plain)
}

fn open(path: &Path) -> Result<(Box<dyn Read>, u64), StoredError> {
    let unreadable = StoredError::unreadable(path);
    let is_tar = |head: &[u8]| head.get(257..262) == Some(b"ustar");
    let file = File::open(path).map_err(&unreadable)?;
    let bytes = file.metadata().map_err(&unreadable)?.len();
    let mut file = BufReader::with_capacity(128 << 10, file);
    let head = file.fill_buf().map_err(&unreadable)?;
    if is_tar(head) {
        return Ok((Box::new(file), bytes));
    }
    if !head.starts_with(&[0x1f, 0x8b]) {
        return Err(StoredError::NotAnArchive(path.into()));
    }
    // A failure to unzip is met again, and explained, by the walk.
    let mut first_block = Vec::new();
    let unzipped = MultiGzDecoder::new(head)
        .take(512)
        .read_to_end(&mut first_block);
    if unzipped.is_ok() && !is_tar(&first_block) {
        return Err(StoredError::NotAnArchive(path.into()));
    }
    let unzipped = BufReader::with_capacity(128 << 10, MultiGzDecoder::new(file));
    Ok((Box::new(unzipped), bytes))
}

/// Reads no more than the walk expects, and tells a cut from an end.
struct Metered<'a> {
    input: Box<dyn Read>,
    allowance: &'a Cell<u64>,
    position: u64,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)? as u64;
        if count == 0 && !buffer.is_empty() && !self.position.is_multiple_of(512) {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let left = self.allowance.get().checked_sub(count);
        self.allowance.set(left.ok_or(ErrorKind::FileTooLarge)?);
        self.position += count;
        Ok(count as usize)
    }
}
