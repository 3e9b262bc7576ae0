//! Lists and opens the files of a folder without following any link in it.

use std::fs::{self, DirEntry, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::entry::{EntryChecker, Kind, UnsafeEntry, Verdict, Visit};
use super::error::{Explained, ReadError};
use crate::format::paths::is_plain;

#[derive(Default)]
pub(super) struct Listing {
    /// The name of each entry that is not a folder, with its size if it is safe to read.
    pub(super) entries: Vec<(String, Result<u64, UnsafeEntry>)>,
    /// The first entry that could not be listed. The caller decides whether that matters.
    pub(super) failure: Option<ReadError>,
}

pub(super) fn list(root: &Path) -> Result<Listing, ReadError> {
    let (mut listing, mut checker) = (Listing::default(), EntryChecker::new(root));
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        let unreadable = ReadError::unreadable(&root.join(&folder));
        let mut fail = |cause| _ = listing.failure.get_or_insert(unreadable(cause));
        let entries = fs::read_dir(root.join(&folder)).map_err(&mut fail);
        for entry in entries.into_iter().flatten() {
            let Ok((name, kind, bytes)) = entry.and_then(describe).map_err(&mut fail) else {
                continue;
            };
            let path = folder.join(name);
            match checker.check(path.as_os_str().as_bytes(), kind)? {
                // A fresh ext4 volume comes with this folder, which only root can read.
                Verdict::Folder if path.as_os_str() == "lost+found" => {}
                Verdict::Folder => folders.push(path),
                Verdict::File(name) => listing.entries.push((name.into(), Ok(bytes))),
                Verdict::Unsafe(name, why) => listing.entries.push((name.into(), Err(why))),
            }
        }
    }
    Ok(listing)
}

fn describe(entry: DirEntry) -> io::Result<(PathBuf, Kind, u64)> {
    let metadata = entry.metadata()?;
    let kind = match metadata.file_type() {
        kind if kind.is_file() => Kind::File,
        kind if kind.is_dir() => Kind::Folder,
        kind if kind.is_symlink() => Kind::Link,
        _ => Kind::Special,
    };
    Ok((entry.file_name().into(), kind, metadata.len()))
}

/// Visits every entry that is not a folder, and fails if any cannot be listed or opened.
pub(super) fn walk(root: &Path, visit: &mut Visit<'_>) -> Result<(), ReadError> {
    let listing = list(root)?;
    listing.failure.map_or(Ok(()), Err)?;
    for (name, size) in listing.entries {
        let flow = match size {
            Ok(_) => visit(&name, Ok(&mut open_explained(&root.join(&name))?)),
            Err(why) => visit(&name, Err(why)),
        };
        if flow?.is_break() {
            break;
        }
    }
    Ok(())
}

/// Opens a file by a name that was not listed. Returns `None` unless it is a regular file and
/// no folder on the way to it is a link.
pub(super) fn open(root: &Path, name: &str) -> Result<Option<impl Read + use<>>, ReadError> {
    if !is_plain(name) {
        return Ok(None);
    }
    let ends = name.match_indices('/').map(|(end, _)| end);
    for end in ends.chain([name.len()]) {
        let path = root.join(&name[..end]);
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() && end < name.len() => {}
            Ok(found) if found.is_file() && end == name.len() => {
                return open_explained(&path).map(Some);
            }
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(ReadError::unreadable(&path)(error));
            }
            _ => break,
        }
    }
    Ok(None)
}

fn open_explained(path: &Path) -> Result<impl Read + use<>, ReadError> {
    let unreadable = ReadError::unreadable(path);
    Ok(Explained(
        open_listed(path).map_err(&unreadable)?,
        unreadable,
    ))
}

/// Opens a path that was a regular file when it was listed.
pub(super) fn open_listed(path: &Path) -> io::Result<File> {
    // The flags are for a file that has become a link or a pipe since then.
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    File::options().read(true).custom_flags(flags).open(path)
}
