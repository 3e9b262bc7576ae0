//! Keeps the lines of a log that only an earlier attempt fetched.
//!
//! Between two attempts a container can restart or its log can be rotated, and the kubelet then no
//! longer serves the old lines. Every line has a timestamp, so equal text means the same line.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, Read};

use super::spool::Spool;

/// The hashes of a log's lines.
#[derive(Default)]
pub(crate) struct Lines(HashSet<u64>);

impl Lines {
    /// Adds the lines of `log`, and returns whether any of them was new.
    pub(crate) fn add(&mut self, log: impl Read) -> io::Result<bool> {
        let known = self.0.len();
        for line in BufReader::new(log).split(b'\n') {
            self.0.insert(hash(&line?));
        }
        Ok(self.0.len() > known)
    }

    /// Copies the lines of `log` that are not known yet.
    pub(crate) fn rescue(&mut self, log: impl Read, output: &mut Spool) -> io::Result<()> {
        let mut rescued = Vec::new();
        for line in BufReader::new(log).split(b'\n') {
            let mut line = line?;
            let hash = hash(&line);
            if !self.0.contains(&hash) {
                rescued.push(hash);
                line.push(b'\n');
                output.write_past_limits(&line)?;
            }
        }
        self.0.extend(rescued);
        Ok(())
    }
}

fn hash(line: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(line);
    hasher.finish()
}
