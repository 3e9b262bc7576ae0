//! Copies a shard's files into the merged bundle.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Read};

use crate::format::paths::{ERROR_LOG, PROGRESS_LOG, RECORDED, VERSION, is_host_file};
use crate::format::{FileRecord, HOST, Note, Shard};
use crate::reader::{ReadError, Stored};
use crate::writer::disk::{make_folders, private_file};
use crate::writer::{Bundle, Log};

/// The digest of each file that has been copied so far, keyed by its path in its shard.
pub(super) type Contents = HashMap<String, String>;

/// Maps the path of each file that was copied from a shard to its path in the merged bundle.
pub(super) type Names = HashMap<String, String>;

pub(super) fn copy(
    bundle: &Bundle,
    shard: Shard,
    stored: &Stored,
    redundant: &HashSet<String>,
    contents: &mut Contents,
) -> Result<Names, ReadError> {
    let mut names = Names::new();
    let files = stored.manifest().files.iter();
    for file in files.filter(|file| !redundant.contains(&file.path)) {
        if let Some(name) = choose_name(bundle, shard, file, contents.get(&file.path))? {
            names.insert(file.path.clone(), name);
            let known = contents.entry(file.path.clone());
            known.or_insert_with(|| file.sha256.clone());
        }
    }
    stored.read_listed(|file, content| match (names.get(&file.path), &*file.path) {
        (Some(name), _) => copy_one(bundle, file, name, content),
        (None, PROGRESS_LOG) => append_log(bundle, Log::Progress, content),
        (None, ERROR_LOG) => append_log(bundle, Log::Errors, content),
        (None, _) => Ok(()),
    })?;
    Ok(names)
}

/// Returns the file's path in the merged bundle, or `None` if it is not copied. `earlier` is the
/// digest of the file that an earlier shard has at the same path.
fn choose_name(
    bundle: &Bundle,
    shard: Shard,
    file: &FileRecord,
    earlier: Option<&String>,
) -> io::Result<Option<String>> {
    let path = &file.path;
    let claim = |path: &str| bundle.0.claims.lock().claim(path).map_err(io::Error::other);
    if path == VERSION || path.starts_with(RECORDED) {
        return Ok(earlier.is_none().then(|| path.clone()));
    }
    match earlier {
        _ if is_host_file(path) => Ok(None),
        None => claim(path).map(Some),
        Some(digest) if *digest == file.sha256 || file.bytes == 0 => Ok(None),
        // A plugin has put several nodes into one file. Only the plugin knows the format, so the
        // files cannot be joined.
        Some(_) => {
            let name = claim(&format!("shards/{}/{path}", shard.index))?;
            bundle.record_note(Note {
                plugin: HOST.to_owned(),
                node: None,
                message: format!("{path} lacks the nodes of shard {shard}, which are in {name}"),
            });
            Ok(Some(name))
        }
    }
}

fn copy_one(
    bundle: &Bundle,
    file: &FileRecord,
    name: &str,
    content: &mut dyn Read,
) -> io::Result<()> {
    let unfinished = bundle.0.temp_path();
    io::copy(content, &mut private_file().open(&unfinished.0)?)?;
    let digested = bundle.0.digest(&unfinished.0, name)?;
    if !digested.sha256.eq_ignore_ascii_case(&file.sha256) {
        return Err(io::Error::other(format!("{name} changed as it was read")));
    }
    let destination = bundle.path().join(name);
    make_folders(destination.parent().unwrap_or(bundle.path()))?;
    fs::rename(&unfinished.0, destination)?;
    bundle.0.keep_precompressed(name, digested.precompressed);
    Ok(())
}

fn append_log(bundle: &Bundle, log: Log, content: &mut dyn Read) -> io::Result<()> {
    io::copy(content, &mut bundle.0.logs.lock()[log as usize]).map(drop)
}
