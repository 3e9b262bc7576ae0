//! Writes `DIR.tar.gz`. It has one top folder and a fixed order of entries, and only its owner can
//! read it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use flate2::{Compression, Crc};
use tar::{EntryType, Header};

use super::deflate::{Segment, begin_gzip, end_gzip};
use super::disk::{TempPath, private_file, with_suffix};
use crate::format::Manifest;
use crate::format::paths::is_compressed;

pub(crate) const LEVEL: Compression = Compression::new(3);
const BLOCK_BYTES: u64 = 512;
/// Smaller files are compressed at the end, where they compress better together and take little
/// time.
const MIN_PRECOMPRESSED_BYTES: u64 = 32 << 10;

/// A file's content, compressed ahead of time.
pub(crate) struct Precompressed {
    path: TempPath,
    crc: Crc,
}

pub(crate) struct Precompressor {
    path: TempPath,
    segment: Segment<File>,
}

impl Precompressed {
    pub(crate) fn is_worthwhile(name: &str, bytes: u64) -> bool {
        bytes >= MIN_PRECOMPRESSED_BYTES && !is_compressed(name)
    }

    pub(crate) fn start(path: TempPath) -> io::Result<Precompressor> {
        let segment = Segment::new(private_file().open(&path.0)?, LEVEL);
        Ok(Precompressor { path, segment })
    }
}

impl Precompressor {
    pub(crate) fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.segment.write_all(bytes)
    }

    pub(crate) fn finish(mut self) -> io::Result<Precompressed> {
        Ok(Precompressed {
            crc: self.segment.end()?,
            path: self.path,
        })
    }
}

pub(crate) struct Member<'a> {
    pub(crate) name: &'a str,
    pub(crate) source: PathBuf,
    pub(crate) precompressed: Option<&'a Precompressed>,
}

/// Archives a whole bundle; see [`pack`].
pub(crate) fn pack_folder(
    root: &Path,
    manifest: &Manifest,
    precompressed: HashMap<String, Precompressed>,
    destination: &Path,
) -> io::Result<TempPath> {
    let members = manifest.archive_order().map(|name| Member {
        name,
        source: root.join(name),
        precompressed: precompressed.get(name),
    });
    pack(root, members, destination)
}

/// Writes an archive under a temporary name beside `destination`, for the caller to rename. Its top
/// folder has the name of `root`.
pub(crate) fn pack<'a>(
    root: &Path,
    members: impl Iterator<Item = Member<'a>>,
    destination: &Path,
) -> io::Result<TempPath> {
    let unfinished = TempPath(with_suffix(destination, ".unfinished"));
    let _ = fs::remove_file(&unfinished.0);
    let mut output = BufWriter::new(private_file().create_new(true).open(&unfinished.0)?);
    begin_gzip(&mut output)?;
    let mut archive = Archive {
        segment: Segment::new(output, LEVEL),
        crc: Crc::new(),
        time: jiff::Timestamp::now().as_second().unsigned_abs(),
    };

    let top = Path::new(root.file_name().unwrap_or("bundle".as_ref()));
    let mut folders = std::collections::HashSet::new();
    for member in members {
        let entry = top.join(member.name);
        let mut parents: Vec<&Path> = entry.ancestors().skip(1).collect();
        parents.pop();
        for parent in parents.into_iter().rev() {
            if folders.insert(parent.to_owned()) {
                archive.header(parent, EntryType::Directory, 0)?;
            }
        }
        archive.file(&entry, File::open(member.source)?, member.precompressed)?;
    }
    archive.finish()?;
    Ok(unfinished)
}

struct Archive {
    segment: Segment<BufWriter<File>>,
    crc: Crc,
    time: u64,
}

impl Archive {
    fn header(&mut self, path: &Path, kind: EntryType, size: u64) -> io::Result<()> {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_mode(if kind.is_dir() { 0o700 } else { 0o600 });
        header.set_mtime(self.time);
        header.set_uid(0);
        header.set_gid(0);
        // The builder is used only for the header, because it knows how to store a long name.
        let mut builder = tar::Builder::new(Vec::new());
        builder.append_data(&mut header, path, io::empty())?;
        self.segment.write_all(builder.get_ref())
    }

    fn file(
        &mut self,
        entry: &Path,
        file: File,
        precompressed: Option<&Precompressed>,
    ) -> io::Result<()> {
        let size = file.metadata()?.len();
        self.header(entry, EntryType::Regular, size)?;
        let mut content = io::BufReader::with_capacity(128 << 10, file.take(size));
        if let Some(precompressed) = precompressed {
            self.end_segment()?;
            io::copy(
                &mut File::open(&precompressed.path.0)?,
                self.segment.output(),
            )?;
            self.crc.combine(&precompressed.crc);
        } else if is_compressed(&entry.to_string_lossy()) {
            self.end_segment()?;
            let mut stored = Segment::new(self.segment.output(), Compression::none());
            io::copy(&mut content, &mut stored)?;
            self.crc.combine(&stored.end()?);
        } else {
            io::copy(&mut content, &mut self.segment)?;
        }
        self.zeros(size.next_multiple_of(BLOCK_BYTES) - size)
    }

    fn zeros(&mut self, count: u64) -> io::Result<()> {
        io::copy(&mut io::repeat(0).take(count), &mut self.segment).map(drop)
    }

    fn end_segment(&mut self) -> io::Result<()> {
        self.crc.combine(&self.segment.end()?);
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        self.zeros(2 * BLOCK_BYTES)?;
        self.end_segment()?;
        let output = self.segment.output();
        end_gzip(output, &self.crc)?;
        output.flush()
    }
}
