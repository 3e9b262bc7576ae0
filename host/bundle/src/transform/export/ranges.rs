//! Tracks where the parts of a file move to in a rewrite. That works because a rewrite changes
//! lines but not how many there are.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read};

use crate::format::Entry;
use crate::reader::text::each_line;
use crate::reader::{ReadError, Stored};

const GZIP_FIRST_BYTE: u8 = 0x1f;

/// The offsets at which a file's parts begin or end, according to the journal.
pub(super) type Edges = BTreeSet<u64>;

pub(super) fn edges_by_file(source: &Stored) -> Result<HashMap<String, Edges>, ReadError> {
    let mut edges = HashMap::<String, Edges>::new();
    source.each_journal_entry(|entry| {
        if let Entry::Job(job) = entry
            && let Some((file, range)) = job.file.zip(job.range)
        {
            edges.entry(file).or_default().extend(range);
        }
        Ok(())
    })?;
    Ok(edges)
}

/// A reader that notes which newline each edge is next to.
pub(super) struct Tracker<'a> {
    content: &'a mut dyn Read,
    edges: Edges,
    position: u64,
    newlines: u64,
    /// The offset of each newline that is next to an edge, keyed by the newline's number.
    anchors: HashMap<u64, u64>,
}

impl<'a> Tracker<'a> {
    pub(super) fn new(content: &'a mut dyn Read, edges: Edges) -> Self {
        Self {
            content,
            edges,
            position: 0,
            newlines: 0,
            anchors: HashMap::new(),
        }
    }

    /// Maps each old offset to its offset in the `rewritten` file, where it has one.
    pub(super) fn follow(self, rewritten: &mut dyn Read) -> io::Result<HashMap<u64, u64>> {
        let mut moved = HashMap::new();
        if self.anchors.is_empty() {
            return Ok(moved);
        }
        let (mut position, mut newlines) = (0, 0);
        each_line(rewritten, |line| {
            position += line.len() as u64;
            if line.ends_with(b"\n") {
                if let Some(&old) = self.anchors.get(&newlines) {
                    moved.extend([(old, position - 1), (old + 1, position)]);
                }
                newlines += 1;
            }
            Ok(())
        })?;
        // If the line count changed, unreadable content was dropped and no offset can be trusted.
        moved.retain(|_, _| newlines == self.newlines);
        Ok(moved)
    }
}

impl Read for Tracker<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.content.read(buffer)?;
        let bytes = &buffer[..count];
        if self.position == 0 && bytes.first() == Some(&GZIP_FIRST_BYTE) {
            self.edges.clear();
        }
        if !self.edges.is_empty() {
            let offsets = (self.position..).zip(bytes);
            for (offset, _) in offsets.filter(|(_, byte)| **byte == b'\n') {
                if self.edges.range(offset..=offset + 1).next().is_some() {
                    self.anchors.insert(self.newlines, offset);
                }
                self.newlines += 1;
            }
        }
        self.position += count as u64;
        Ok(count)
    }
}
