//! Walks a `.zip`.

use std::fs::File;
use std::io::{self, BufReader, Read, Take};
use std::ops::Range;
use std::path::Path;

use zip::ZipArchive;
use zip::result::ZipError;

use super::entry::{EntryChecker, Kind, UnsafeEntry, Visit};
use super::error::{Explained, ReadError};

/// The longest data descriptor that can follow an entry. No entry fits into so few bytes.
const DESCRIPTOR_BYTES: u64 = 24;

/// `limit` is the most bytes that the entries may unpack to.
pub(super) fn walk(
    path: &Path,
    file: File,
    limit: u64,
    visit: &mut Visit<'_>,
) -> Result<(), ReadError> {
    let damaged = |cause| ReadError::Damaged {
        path: path.into(),
        cause,
    };
    let explain = |error: ZipError| match error {
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
            let (path, cause) = (path.into(), error.to_string());
            ReadError::UnsupportedZip { path, cause }
        }
        _ => damaged(error.into()),
    };
    let mut zip = ZipArchive::new(BufReader::new(file)).map_err(explain)?;
    let (mut checker, mut unpacked, mut spans) = (EntryChecker::new(path), 0_u64, Vec::new());
    for index in 0..zip.len() {
        let entry = zip.by_index(index).map_err(explain)?;
        let size = entry.size();
        unpacked = unpacked.saturating_add(size);
        if unpacked > limit {
            return Err(ReadError::expands_too_far(path, limit));
        }
        let data_start = entry.data_start().unwrap_or_default();
        spans.push(entry.header_start()..data_start.saturating_add(entry.compressed_size()));

        // Windows PowerShell writes backslashes.
        let name = entry.name().replace('\\', "/");
        let verdict = checker.check(name.as_bytes(), kind_of(&name, entry.unix_mode()))?;
        let mut content = Explained(AsDeclared(entry.take(size + 1)), damaged);
        if verdict.visit(&mut content, visit)?.is_break() {
            return Ok(());
        }
    }
    match first_gap(spans, zip.central_directory_start()) {
        Some(at) => visit(&format!("the data at byte {at}"), Err(UnsafeEntry::Hidden)).map(drop),
        None => Ok(()),
    }
}

fn kind_of(name: &str, unix_mode: Option<u32>) -> Kind {
    // The upper bits of a Unix mode are the file's type. Many zip programs leave them at zero.
    match unix_mode.unwrap_or_default() & 0o170_000 {
        0o120_000 => Kind::Link,
        _ if name.ends_with('/') => Kind::Folder,
        0o040_000 => Kind::Folder,
        0 | 0o100_000 => Kind::File,
        _ => Kind::Special,
    }
}

/// Returns where the first bytes lie that belong to no visited entry.
///
/// The `zip` crate shows only the last of two entries with one name, and none that the index
/// omits. Other programs may unpack those, so `verify` has to know of them.
fn first_gap(mut spans: Vec<Range<u64>>, index_start: u64) -> Option<u64> {
    spans.push(index_start..index_start);
    spans.sort_by_key(|span| span.start);
    let mut covered = 0;
    for span in spans {
        if span.start.saturating_sub(covered) > DESCRIPTOR_BYTES {
            return Some(covered);
        }
        covered = covered.max(span.end);
    }
    None
}

/// Fails if an entry is larger than it declares, since the limit counts declared sizes. The
/// inner reader is limited to one byte more than that size.
struct AsDeclared<R>(Take<R>);

impl<R: Read> Read for AsDeclared<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        match self.0.limit() {
            0 => Err(io::Error::other("an entry is larger than it declares")),
            _ => Ok(count),
        }
    }
}
