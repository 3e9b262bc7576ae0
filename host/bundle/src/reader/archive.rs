//! Tells the archive formats apart. It goes by content, because people rename files.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::entry::Visit;
use super::error::ReadError;
use super::{limits, tar, zip};

/// Returns `true` for a regular file and `false` for a folder, and refuses anything else.
pub(super) fn is_archive(path: &Path) -> Result<bool, ReadError> {
    let metadata = path.metadata().map_err(ReadError::unreadable(path))?;
    match metadata.is_file() || metadata.is_dir() {
        true => Ok(metadata.is_file()),
        false => Err(ReadError::UnknownForm(path.into())),
    }
}

/// Visits every entry that is not a folder, by its full name in the archive.
pub(super) fn walk(path: &Path, visit: &mut Visit<'_>) -> Result<(), ReadError> {
    let unreadable = ReadError::unreadable(path);
    let file = File::open(path).map_err(&unreadable)?;
    let limit = limits::unpacked_archive(file.metadata().map_err(&unreadable)?.len());
    let mut magic = [0; 4];
    file.read_at(&mut magic, 0).map_err(&unreadable)?;
    match &magic {
        b"PK\x03\x04" | b"PK\x05\x06" => zip::walk(path, file, limit, visit),
        _ => tar::walk(path, file, limit, visit),
    }
}
