//! Searches one file, a block at a time.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};
use regex_automata::util::captures::Captures;

use super::hits::Hits;
use super::patterns::Patterns;
use super::prefilter::Prefilter;
use super::prefix;
use crate::lines::without_ending;

pub(super) const BLOCK_BYTES: usize = 128 << 10;
/// A line that is longer than a block is searched in pieces that overlap by this much.
const OVERLAP_BYTES: usize = 4 << 10;
/// How much text the regular expressions process between two checks of the time limit.
const BYTES_PER_TIME_CHECK: usize = 64 << 10;

/// A search calls this often, and ends soon after it returns `false`.
pub type KeepGoing<'a> = dyn Fn() -> bool + Sync + 'a;

pub(super) struct Scan<'a> {
    patterns: &'a Patterns,
    prefilter: &'a Prefilter,
    keep_going: &'a KeepGoing<'a>,
    applies: Vec<bool>,
    /// The patterns without a literal.
    unfiltered: Vec<u32>,
    /// The number of the line at the start of the block.
    number: u32,
    /// The container of a line that began in an earlier block.
    continued_container: Option<String>,
    bytes_since_time_check: usize,
    pub(super) hits: Hits,
}

impl<'a> Scan<'a> {
    /// Returns `None` if no pattern applies to this file.
    pub(super) fn new(
        patterns: &'a Patterns,
        prefilter: &'a Prefilter,
        path: &str,
        keep_going: &'a KeepGoing<'a>,
    ) -> Option<Self> {
        let applies = patterns.applies_to(path);
        let unfiltered = (0..).zip(&patterns.each);
        let unfiltered = unfiltered.filter(|(n, it)| applies[*n as usize] && it.literals.is_none());
        let unfiltered = unfiltered.map(|(number, _)| number).collect();
        applies.contains(&true).then(|| Self {
            patterns,
            prefilter,
            keep_going,
            applies,
            unfiltered,
            number: 1,
            continued_container: None,
            bytes_since_time_check: 0,
            hits: Hits::default(),
        })
    }

    pub(super) fn run(&mut self, input: &mut dyn Read, block: &mut [u8]) -> io::Result<()> {
        let mut filled = 0;
        loop {
            self.check_time()?;
            let count = input.read(&mut block[filled..])?;
            if count == 0 {
                return self.lines(&block[..filled]);
            }
            let newline = memrchr(b'\n', &block[filled..filled + count]).map(|at| filled + at);
            filled += count;
            let done = match newline {
                Some(newline) => {
                    self.lines(&block[..=newline])?;
                    self.continued_container = None;
                    newline + 1
                }
                None if filled == block.len() => {
                    self.lines(block)?;
                    let start = String::from_utf8_lossy(&block[..OVERLAP_BYTES]);
                    let container = || prefix::split(&start).0.to_owned();
                    self.continued_container.get_or_insert_with(container);
                    filled - OVERLAP_BYTES
                }
                None => continue,
            };
            block.copy_within(done..filled, 0);
            filled -= done;
        }
    }

    /// Tries each line of `text` with the patterns whose literal is in it.
    fn lines(&mut self, text: &[u8]) -> io::Result<()> {
        let line_around = |at: usize| {
            let start = memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1);
            start..memchr(b'\n', &text[at..]).map_or(text.len(), |newline| at + newline + 1)
        };
        let mut found = self.prefilter.matches(text).into_iter().peekable();
        let (mut done, mut candidates) = (0, Vec::new());
        loop {
            let line: Range<usize> = match found.peek() {
                _ if !self.unfiltered.is_empty() && done < text.len() => line_around(done),
                Some(literal) => line_around(literal.last_byte),
                None => break,
            };
            candidates.clone_from(&self.unfiltered);
            while let Some(literal) = found.next_if(|literal| literal.last_byte < line.end) {
                for pattern in self.prefilter.patterns(literal) {
                    if self.applies[pattern as usize] && !candidates.contains(&pattern) {
                        candidates.push(pattern);
                    }
                }
            }
            self.count_lines(&text[done..line.start]);
            self.try_line(&text[line.clone()], line.start == 0, &candidates)?;
            self.count_lines(&text[line.clone()]);
            done = line.end;
        }
        self.count_lines(&text[done..]);
        Ok(())
    }

    fn count_lines(&mut self, text: &[u8]) {
        let count = memchr_iter(b'\n', text).count();
        self.number = self.number.saturating_add(count as u32);
    }

    fn try_line(&mut self, line: &[u8], is_first: bool, candidates: &[u32]) -> io::Result<()> {
        if candidates.is_empty() {
            return Ok(());
        }
        let line = String::from_utf8_lossy(without_ending(line));
        let continued = self.continued_container.clone().filter(|_| is_first);
        let (container, message) = match &continued {
            Some(container) => (container.as_str(), &*line),
            None => prefix::split(&line),
        };
        for &pattern in candidates {
            self.bytes_since_time_check += message.len() + 1;
            if self.bytes_since_time_check > BYTES_PER_TIME_CHECK {
                self.check_time()?;
            }
            let regex = &self.patterns.each[pattern as usize].regex;
            if !regex.is_match(message) {
                continue;
            }
            let mut groups = Captures::all(regex.group_info().clone());
            if regex.captures_len() > 1 {
                regex.captures(message, &mut groups);
            }
            let group = |index| {
                groups
                    .get_group(index)
                    .map_or("", |it| &message[it.range()])
            };
            let captures = (1..regex.captures_len()).map(group);
            self.hits
                .add(pattern, container, captures, (self.number, &line));
        }
        match self.hits.is_full() {
            true => Err(io::Error::other("too many of its lines match")),
            false => Ok(()),
        }
    }

    fn check_time(&mut self) -> io::Result<()> {
        self.bytes_since_time_check = 0;
        match (self.keep_going)() {
            true => Ok(()),
            false => Err(ErrorKind::TimedOut.into()),
        }
    }
}
