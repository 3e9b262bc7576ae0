//! What the patterns matched in one file.

use std::collections::HashMap;

use crate::lines::{LINE_BYTES, Line};

const MAX_HITS_PER_PATTERN: u16 = 256;
const MAX_CAPTURE_BYTES: usize = 1 << 10;
const MAX_FILE_BYTES: usize = 32 << 20;

/// The lines of one file that match one pattern with the same captures.
#[derive(Clone, Debug)]
pub struct Hit {
    pub pattern: u32,
    /// The container from the line's `[pod/POD/CONTAINER] ` prefix. It is empty if there is no
    /// prefix.
    pub container: String,
    pub captures: Vec<String>,
    pub count: u32,
    pub first: Line,
    pub last: Line,
}

#[derive(Default)]
pub(super) struct Hits {
    pub(super) all: Vec<Hit>,
    pub(super) bytes: usize,
    positions: HashMap<(u32, String, Vec<String>), usize>,
    per_pattern: HashMap<u32, u16>,
}

impl Hits {
    pub(super) fn add<'a>(
        &mut self,
        pattern: u32,
        container: &str,
        captures: impl Iterator<Item = &'a str>,
        (number, text): (u32, &str),
    ) {
        let captures = captures.map(|capture| clipped(capture, MAX_CAPTURE_BYTES).to_owned());
        let key = (pattern, container.to_owned(), Vec::from_iter(captures));
        let text = clipped(text, LINE_BYTES);
        if let Some(&position) = self.positions.get(&key) {
            let hit = &mut self.all[position];
            // A very long line is searched in pieces, but must count only once.
            if hit.last.number != number {
                self.bytes = self.bytes + text.len() - hit.last.text.len();
                (hit.count, hit.last.number) = (hit.count.saturating_add(1), number);
                text.clone_into(&mut hit.last.text);
            }
            return;
        }
        let kept = self.per_pattern.entry(pattern).or_default();
        if *kept == MAX_HITS_PER_PATTERN || self.is_full() {
            return;
        }
        let line = Line {
            number,
            text: text.to_owned(),
        };
        *self.per_pattern.entry(pattern).or_default() += 1;
        let capture_bytes: usize = key.2.iter().map(|it| size_of::<String>() + it.len()).sum();
        self.bytes += size_of::<Hit>() + 2 * (text.len() + capture_bytes);
        self.positions.insert(key.clone(), self.all.len());
        self.all.push(Hit {
            pattern,
            container: key.1,
            captures: key.2,
            count: 1,
            first: line.clone(),
            last: line,
        });
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes > MAX_FILE_BYTES
    }
}

fn clipped(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
