//! Unpacks an archive into one unnamed temporary file, so that its files can be read in any order.
//!
//! No name from the archive reaches the file system, and nothing is left behind after a kill.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::ops::ControlFlow::Continue;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use super::error::ReadError;
use super::{archive, layout};

/// A regular file in the folder or archive that the user gave, inside the bundle or not.
pub(super) struct Found {
    pub(super) name: String,
    pub(super) bytes: u64,
    /// Where it starts in the temporary file. This is 0 for a file in a folder.
    pub(super) offset: u64,
}

pub(super) fn unpack(path: &Path) -> Result<(File, Vec<Found>), ReadError> {
    let copy_all = || -> Result<_, ReadError> {
        let file = tempfile::tempfile()?;
        let mut output = BufWriter::with_capacity(256 << 10, &file);
        let (mut found, mut offset) = (Vec::new(), 0);
        archive::walk(path, &mut |name, content| {
            if let Ok(content) = content
                && !layout::is_ignored(name)
            {
                let bytes = io::copy(content, &mut output)?;
                found.push(Found {
                    name: name.to_owned(),
                    bytes,
                    offset,
                });
                offset += bytes;
            }
            Ok(Continue(()))
        })?;
        output.flush()?;
        drop(output);
        Ok((file, found))
    };
    copy_all().map_err(|error| match error {
        ReadError::Copying(cause) => ReadError::Unpacking {
            path: path.into(),
            cause,
        },
        other => other,
    })
}

/// Reads the temporary file from an offset. Any number of these can be used at once.
pub(super) struct ReaderAt {
    pub(super) file: Arc<File>,
    pub(super) offset: u64,
}

impl Read for ReaderAt {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}
