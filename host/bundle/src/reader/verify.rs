//! Compares a bundle with its manifest.

use std::fmt;
use std::io::{self, Read};
use std::ops::ControlFlow::Continue;

use ring::digest::{Context, SHA256};

use super::entry::UnsafeEntry;
use super::error::ReadError;
use super::layout;
use super::stored::Stored;
use crate::format::paths::VERSION;
use crate::format::{FileRecord, MANIFEST};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mismatch {
    pub difference: Difference,
    pub path: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    Unsafe(UnsafeEntry),
    Changed,
    Missing,
    Extra,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = &self.path;
        match self.difference {
            Difference::Unsafe(why) => write!(f, "not followed: {path} is {why}"),
            Difference::Changed => write!(f, "changed: {path}"),
            Difference::Missing => write!(f, "missing: {path}"),
            Difference::Extra => write!(f, "extra: {path}"),
        }
    }
}

/// `oc adm must-gather` puts the pod's log beside what it copied.
const ADDED_BY_OC: &str = "gather.logs";

impl Stored {
    /// Returns every way in which the bundle differs from its manifest, sorted. A gap that the
    /// manifest declares is not a difference.
    pub fn verify(&self) -> Result<Vec<Mismatch>, ReadError> {
        let (mut expected, mut mismatches) = (self.listed(), Vec::new());
        self.walk(|path, content| {
            let difference = match (expected.remove(path), content) {
                (_, Err(why)) => Some(Difference::Unsafe(why)),
                (Some(record), Ok(content)) => {
                    (!is_as_recorded(content, record)?).then_some(Difference::Changed)
                }
                (None, _) => (!self.is_expected(path)).then_some(Difference::Extra),
            };
            mismatches.extend(difference.map(|difference| Mismatch {
                difference,
                path: path.into(),
            }));
            Ok(Continue(()))
        })?;
        mismatches.extend(expected.into_keys().map(|path| Mismatch {
            difference: Difference::Missing,
            path: path.into(),
        }));
        mismatches.sort();
        Ok(mismatches)
    }

    /// Fails if the bundle differs from its manifest.
    ///
    /// Files that were packed beside the bundle are accepted here, because nothing reads them.
    /// A second bundle is not, because the user may have meant that one.
    pub fn check_unchanged(&self) -> Result<(), ReadError> {
        let is_outside = |it: &Mismatch| it.difference == Difference::Unsafe(UnsafeEntry::Outside);
        let mut mismatches = self.verify()?;
        let outside = mismatches.iter().filter(|it| is_outside(it));
        if !layout::holds_bundle(&Vec::from_iter(outside.map(|it| it.path.as_str()))) {
            mismatches.retain(|it| !is_outside(it));
        }
        mismatches.first().map_or(Ok(()), |first| {
            let (path, first) = (self.path().into(), first.to_string());
            Err(ReadError::Mismatched { path, first })
        })
    }

    fn is_expected(&self, unlisted: &str) -> bool {
        let is_for_oc = || {
            self.manifest()
                .files
                .iter()
                .any(|file| file.path == VERSION)
        };
        unlisted == MANIFEST
            || layout::is_os_metadata(unlisted)
            || unlisted == ADDED_BY_OC && is_for_oc()
    }

    /// Returns the entries that the manifest does not list. Unlike [`Stored::verify`], this hashes
    /// nothing.
    pub fn unlisted(&self) -> Result<Vec<String>, ReadError> {
        let (listed, mut unlisted) = (self.listed(), Vec::new());
        self.walk(|path, _| {
            if !listed.contains_key(path) && !self.is_expected(path) {
                unlisted.push(path.to_owned());
            }
            Ok(Continue(()))
        })?;
        Ok(unlisted)
    }
}

fn is_as_recorded(content: &mut dyn Read, record: &FileRecord) -> io::Result<bool> {
    // One extra byte shows that the file has grown, however large it has become.
    let mut content = content.take(record.bytes.saturating_add(1));
    let mut buffer = vec![0; record.bytes.clamp(1, 128 << 10) as usize];
    let (mut hasher, mut bytes) = (Context::new(&SHA256), 0);
    while let count @ 1.. = content.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
        bytes += count as u64;
    }
    Ok(bytes == record.bytes && hex::encode(hasher.finish()).eq_ignore_ascii_case(&record.sha256))
}
