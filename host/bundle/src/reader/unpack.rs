//! Unpacks an archive into one temporary file that has no name.
//!
//! No name in the archive ever reaches the file system, and nothing is left behind after a kill.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::ops::ControlFlow::{Break, Continue};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use bytesize::ByteSize;
use gather_bundle::stored::{Entry, StoredError, walk_archive};
use zip::ZipArchive;
use zip::result::ZipError;

use crate::{Found, MAX_ENTRIES, MAX_EXPANSION, ViewError, layout};

const FREE_EXPANSION_BYTES: u64 = 1 << 30;
const MAX_NAME_BYTES: usize = 1024;

struct Spool<'a> {
    archive: &'a Path,
    output: BufWriter<File>,
    buffer: Vec<u8>,
    bytes: u64,
    limit: u64,
    found: Vec<Found>,
}

pub(crate) fn unpack(archive: &Path) -> Result<(File, Vec<Found>), ViewError> {
    let unreadable = |cause| ViewError::unreadable(archive, cause);
    let input = File::open(archive).map_err(unreadable)?;
    let packed_bytes = input.metadata().map_err(unreadable)?.len();
    let mut magic = [0; 4];
    input.read_at(&mut magic, 0).map_err(unreadable)?;

    let output = tempfile::tempfile().map_err(no_room(archive))?;
    let mut spool = Spool {
        archive,
        output: BufWriter::with_capacity(256 << 10, output),
        buffer: vec![0; 256 << 10],
        bytes: 0,
        limit: (packed_bytes.saturating_mul(MAX_EXPANSION)).saturating_add(FREE_EXPANSION_BYTES),
        found: Vec::new(),
    };
    match &magic {
        b"PK\x03\x04" | b"PK\x05\x06" => spool.zip(input)?,
        _ => spool.tar()?,
    }
    let file = spool.output.into_inner();
    let file = file.map_err(|error| no_room(archive)(error.into_error()))?;
    Ok((file, spool.found))
}

fn no_room(archive: &Path) -> impl Fn(io::Error) -> ViewError {
    |cause| ViewError::Spool {
        path: archive.into(),
        cause,
    }
}

fn damaged(archive: &Path, cause: io::Error) -> ViewError {
    let path = archive.into();
    let explained = cause.downcast();
    ViewError::Stored(explained.unwrap_or_else(|cause| StoredError::Damaged { path, cause }))
}

impl Spool<'_> {
    fn tar(&mut self) -> Result<(), ViewError> {
        let (archive, mut added) = (self.archive, Ok(()));
        let walked = walk_archive(archive, &mut |name: &str, entry: Entry<'_>| {
            if let Entry::File(content) = entry {
                added = self.add(name, content);
            }
            Ok(added.as_ref().map_or(Break(()), |()| Continue(())))
        });
        match walked {
            Err(StoredError::NotAnArchive(path)) => Err(ViewError::UnknownForm(path)),
            Err(error) => Err(error.into()),
            Ok(()) => added,
        }
    }

    fn zip(&mut self, input: File) -> Result<(), ViewError> {
        let archive = self.archive;
        let explain = |error: ZipError| match error {
            ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
                let (path, cause) = (archive.into(), error.to_string());
                ViewError::UnsupportedZip { path, cause }
            }
            _ => damaged(archive, error.into()),
        };
        let mut zip = ZipArchive::new(BufReader::new(input)).map_err(explain)?;
        if zip.len() > MAX_ENTRIES {
            return Err(ViewError::too_many_entries(archive));
        }
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index).map_err(explain)?;
            // Windows PowerShell writes backslashes.
            let name = entry.name().replace('\\', "/");
            if entry.is_file() {
                self.add(name.trim_start_matches("./"), &mut entry)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, content: &mut dyn Read) -> Result<(), ViewError> {
        let leads_elsewhere = name.split('/').any(|part| matches!(part, "" | "." | ".."));
        if leads_elsewhere || name.len() > MAX_NAME_BYTES || layout::is_clutter(name) {
            return Ok(());
        }
        let offset = self.bytes;
        loop {
            let count = content.read(&mut self.buffer);
            let count = count.map_err(|cause| damaged(self.archive, cause))?;
            if count == 0 {
                break;
            }
            self.bytes += count as u64;
            if self.bytes > self.limit {
                let (path, limit) = (self.archive.into(), ByteSize(self.limit));
                return Err(StoredError::ExpandsTooFar { path, limit }.into());
            }
            let written = self.output.write_all(&self.buffer[..count]);
            written.map_err(no_room(self.archive))?;
        }
        self.found.push(Found {
            name: name.to_owned(),
            bytes: self.bytes - offset,
            offset,
        });
        Ok(())
    }
}

/// One file in the spool. Any number of them can be read at once.
pub(crate) struct Part {
    pub(crate) spool: Arc<File>,
    pub(crate) offset: u64,
}

impl Read for Part {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.spool.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}
