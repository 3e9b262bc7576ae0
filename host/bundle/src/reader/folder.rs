//! Reads a bundle's folder without following any link in it.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::entry::{Blamed, Visit};
use super::{Entry, MAX_ENTRIES, Oddity, StoredError};
use crate::paths::is_plain;
use crate::{FileRecord, parallel};

pub(super) fn walk(root: &Path, visit: &mut Visit<'_>) -> Result<(), StoredError> {
    let (mut folders, mut count) = (vec![PathBuf::new()], 0);
    while let Some(folder) = folders.pop() {
        let unreadable = StoredError::unreadable(&root.join(&folder));
        for found in fs::read_dir(root.join(&folder)).map_err(&unreadable)? {
            let found = found.map_err(&unreadable)?;
            count += 1;
            if count > MAX_ENTRIES {
                return Err(StoredError::too_many_entries(root));
            }
            let (path, kind) = (
                folder.join(found.file_name()),
                found.file_type().map_err(&unreadable)?,
            );
            let name = path.to_string_lossy();
            let flow = if !path.to_str().is_some_and(is_plain) {
                visit(&name, Entry::Odd(Oddity::UnsafeName))
            } else if kind.is_dir() {
                // A fresh ext4 volume comes with this folder, which only root can read.
                folders.extend((name != "lost+found").then(|| path.clone()));
                continue;
            } else if kind.is_file() {
                visit(&name, Entry::File(&mut open_file(&found.path())?))
            } else if kind.is_symlink() {
                visit(&name, Entry::Odd(Oddity::Link))
            } else {
                visit(&name, Entry::Odd(Oddity::Special))
            };
            if flow?.is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// Gives `None` unless `name` is a plain file in plain folders.
pub(super) fn open(root: &Path, name: &str) -> Result<Option<impl Read + use<>>, StoredError> {
    if !is_plain(name) {
        return Ok(None);
    }
    let ends = name.match_indices('/').map(|(end, _)| end);
    for end in ends.chain([name.len()]) {
        let path = root.join(&name[..end]);
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() && end < name.len() => {}
            Ok(found) if found.is_file() && end == name.len() => return open_file(&path).map(Some),
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(StoredError::unreadable(&path)(error));
            }
            _ => break,
        }
    }
    Ok(None)
}

fn open_file(path: &Path) -> Result<impl Read + use<>, StoredError> {
    // In case it has become a link or a pipe since it was looked at.
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let unreadable = StoredError::unreadable(path);
    let file = File::options().read(true).custom_flags(flags).open(path);
    Ok(Blamed(file.map_err(&unreadable)?, unreadable))
}

pub(super) fn read_all<T: Send>(
    root: &Path,
    files: &[FileRecord],
    read: impl Fn(&FileRecord, &mut dyn Read) -> io::Result<T> + Sync,
) -> Result<Vec<T>, StoredError> {
    // The largest first, so that no core is left alone with one at the end.
    let mut files: Vec<&FileRecord> = files.iter().collect();
    files.sort_by_key(|file| Reverse(file.bytes));
    let results = parallel::map(&files, |file| {
        let content = open(root, &file.path)?;
        let result = content.map(|mut content| read(file, &mut content));
        result.transpose().map_err(StoredError::from)
    })?;
    Ok(results.into_iter().flatten().collect())
}
