//! The entries of a folder or an archive, and the one rule for which of them are safe to read.

use std::collections::HashSet;
use std::fmt;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::error::ReadError;
use super::limits;
use crate::format::paths::has_plain_parts;

/// How much of an unsafe name is shown to the user.
const SHOWN_NAME_CHARS: usize = 200;

/// A visitor's answer: go on to the next entry, stop, or fail.
pub(super) type Flow = Result<ControlFlow<()>, ReadError>;

/// The content of a regular file, or the reason why the entry is not read.
pub(super) type Content<'a> = Result<&'a mut dyn Read, UnsafeEntry>;

/// Is called with the name and content of each entry that is not a folder.
pub(super) type Visit<'a> = dyn FnMut(&str, Content<'_>) -> Flow + 'a;

/// An entry that gather never writes. `verify` reports it, and nothing reads or follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnsafeEntry {
    Link,
    Special,
    BadName,
    Duplicate,
    /// Data in a zip file that no name in its index leads to.
    Hidden,
    Outside,
}

impl fmt::Display for UnsafeEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Link => "a link",
            Self::Special => "a device or other special file",
            Self::BadName => "not a plain relative path",
            Self::Duplicate => "a second entry of this name",
            Self::Hidden => "missing from the zip's index, or hidden by an entry of the same name",
            Self::Outside => "outside the bundle's folder",
        })
    }
}

/// What the folder or archive says that an entry is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    File,
    Folder,
    Link,
    Special,
}

pub(super) enum Verdict<'a> {
    Folder,
    File(&'a str),
    Unsafe(&'a str, UnsafeEntry),
}

/// Checks the entries of one folder or archive, in the order in which they are met.
pub(super) struct EntryChecker<'a> {
    source: &'a Path,
    count: usize,
    /// Digests of the names so far, so that long names take no more memory than short ones.
    seen: HashSet<[u8; 32]>,
}

impl<'a> EntryChecker<'a> {
    pub(super) fn new(source: &'a Path) -> Self {
        Self {
            source,
            count: 0,
            seen: HashSet::new(),
        }
    }

    /// Fails once there are too many entries.
    pub(super) fn check<'n>(
        &mut self,
        name: &'n [u8],
        kind: Kind,
    ) -> Result<Verdict<'n>, ReadError> {
        self.count += 1;
        if self.count > limits::ENTRIES {
            return Err(ReadError::too_many_entries(self.source));
        }
        // A name that is not UTF-8 is shown up to its first bad byte.
        let valid = name.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let is_text = valid.len() == name.len();
        let name = valid.trim_start_matches("./");
        let is_safe = |name: &str| name.len() <= limits::NAME_BYTES && has_plain_parts(name);
        let is_safe = is_text
            && match kind {
                Kind::Folder => matches!(name, "" | ".") || is_safe(name.trim_end_matches('/')),
                _ => is_safe(name),
            };
        if !is_safe {
            let end = name.char_indices().nth(SHOWN_NAME_CHARS);
            let shown = end.map_or(name, |(end, _)| &name[..end]);
            return Ok(Verdict::Unsafe(shown, UnsafeEntry::BadName));
        }
        Ok(match kind {
            Kind::Folder => Verdict::Folder,
            _ if !self.seen.insert(Sha256::digest(name).into()) => {
                Verdict::Unsafe(name, UnsafeEntry::Duplicate)
            }
            Kind::File => Verdict::File(name),
            Kind::Link => Verdict::Unsafe(name, UnsafeEntry::Link),
            Kind::Special => Verdict::Unsafe(name, UnsafeEntry::Special),
        })
    }
}

impl Verdict<'_> {
    /// Hands an archive's entry to `visit`, with `content` only if the entry is safe.
    pub(super) fn visit(self, content: &mut dyn Read, visit: &mut Visit<'_>) -> Flow {
        match self {
            Self::Folder => Ok(ControlFlow::Continue(())),
            Self::File(name) => visit(name, Ok(content)),
            Self::Unsafe(name, why) => visit(name, Err(why)),
        }
    }
}
