//! Compares a bundle with its manifest.

use std::fmt;
use std::io::Read;
use std::ops::ControlFlow::Continue;

use super::entry::is_litter;
use super::{Entry, Oddity, Stored, StoredError};
use crate::paths::VERSION;
use crate::{MANIFEST, assemble};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mismatch {
    pub difference: Difference,
    pub path: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    Odd(Oddity),
    Changed,
    Missing,
    Extra,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = &self.path;
        match self.difference {
            Difference::Odd(oddity) => write!(f, "not followed: {path} is {oddity}"),
            Difference::Changed => write!(f, "changed: {path}"),
            Difference::Missing => write!(f, "missing: {path}"),
            Difference::Extra => write!(f, "extra: {path}"),
        }
    }
}

/// `oc adm must-gather` puts the pod's log beside what it copied.
const ADDED_BY_OC: &str = "gather.logs";

impl Stored {
    /// Every way in which the bundle differs from its manifest, sorted. A declared gap is none.
    pub fn verify(&self) -> Result<Vec<Mismatch>, StoredError> {
        let (mut awaited, mut mismatches) = (self.listed(), Vec::new());
        self.walk(|path, entry| {
            let difference = match (awaited.remove(path), entry) {
                (_, Entry::Odd(oddity)) => Some(Difference::Odd(oddity)),
                (Some(record), Entry::File(content)) => {
                    // One byte more is enough to know, however large the file has become.
                    let mut content = content.take(record.bytes.saturating_add(1));
                    let found = assemble::digest_content(&mut content, record.bytes, None)?;
                    let same = found.bytes == record.bytes
                        && found.sha256.eq_ignore_ascii_case(&record.sha256);
                    (!same).then_some(Difference::Changed)
                }
                (None, _) => (!self.is_expected(path)).then_some(Difference::Extra),
            };
            mismatches.extend(difference.map(|difference| Mismatch {
                difference,
                path: path.into(),
            }));
            Ok(Continue(()))
        })?;
        mismatches.extend(awaited.into_keys().map(|path| Mismatch {
            difference: Difference::Missing,
            path: path.into(),
        }));
        mismatches.sort();
        Ok(mismatches)
    }

    pub(crate) fn check_unchanged(&self) -> Result<(), StoredError> {
        let path = self.path.clone();
        let first = self.verify()?.into_iter().next();
        first.map_or(Ok(()), |first| Err(StoredError::Mismatched { path, first }))
    }

    fn is_expected(&self, unlisted: &str) -> bool {
        let is_for_oc = || self.manifest.files.iter().any(|file| file.path == VERSION);
        unlisted == MANIFEST || is_litter(unlisted) || unlisted == ADDED_BY_OC && is_for_oc()
    }

    /// What the manifest does not list. Unlike [`Stored::verify`], this hashes nothing.
    pub fn unlisted(&self) -> Result<Vec<String>, StoredError> {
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
