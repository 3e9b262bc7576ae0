//! What a walk through a stored bundle meets.

use std::fmt;
use std::io::{self, Read};
use std::ops::ControlFlow;

use super::StoredError;

/// Whether a walk goes on.
pub type Flow = Result<ControlFlow<()>, StoredError>;

pub type Visit<'a> = dyn FnMut(&str, Entry<'_>) -> Flow + 'a;

pub enum Entry<'a> {
    File(&'a mut dyn Read),
    /// Something that gather never writes. It is neither read nor followed.
    Odd(Oddity),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Oddity {
    Link,
    Special,
    UnsafeName,
    Doubled,
    Outside,
}

impl fmt::Display for Oddity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Link => "a link",
            Self::Special => "a device or other special file",
            Self::UnsafeName => "not a plain relative path",
            Self::Doubled => "a second entry of this name",
            Self::Outside => "outside the bundle's folder",
        })
    }
}

/// What macOS and Windows add to a folder that they pack or show.
pub fn is_litter(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.starts_with("._") || matches!(name, ".DS_Store" | "Thumbs.db")
}

/// A reader whose failures stay the bundle's when they pass through code that also writes.
pub(super) struct Blamed<R, F>(pub(super) R, pub(super) F);

impl<R: Read, F: Fn(io::Error) -> StoredError> Read for Blamed<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let blame = |error: io::Error| io::Error::new(error.kind(), self.1(error));
        self.0.read(buffer).map_err(blame)
    }
}
