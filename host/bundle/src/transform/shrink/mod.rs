//! `--max-size`: cuts a bundle's files until its archive is below a limit.
//!
//! Estimates only decide how the room is divided. How much room there is comes from writing trial
//! archives and measuring them.

mod findings;
mod journal;
mod logs;
mod plan;
mod survey;
mod trial;

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::Path;

use crate::format::Manifest;
use crate::writer::disk::TempPath;
pub(crate) use trial::Trial;
use trial::{TempNames, TrialBuilder};

/// The search stops once an archive uses this fraction of the limit.
const FULL_ENOUGH: f64 = 0.98;
const AIM: f64 = 0.992;
const MAX_TRIALS: usize = 12;

pub(crate) struct Shrink<'a> {
    /// The whole bundle, which is not changed.
    pub(crate) folder: &'a Path,
    pub(crate) manifest: &'a Manifest,
    /// The size of the archive with nothing cut.
    pub(crate) whole_bytes: u64,
    pub(crate) limit: u64,
    /// A folder for temporary files. The caller removes it.
    pub(crate) scratch: &'a Path,
    /// The archive's path. It is only ever replaced by an archive that fits.
    pub(crate) archive: &'a Path,
}

pub(crate) enum ShrinkError {
    /// The limit cannot be met. Holds the smallest limit that can, in kB.
    TooSmall(u64),
    Io(io::Error),
}

impl From<io::Error> for ShrinkError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// One trial: the budget that the plan was given, and the size of the resulting archive.
#[derive(Clone, Copy)]
struct Point {
    budget: u64,
    bytes: u64,
}

impl Shrink<'_> {
    pub(crate) fn run(&self) -> Result<Trial, ShrinkError> {
        let items = survey::items(self.folder, self.manifest)?;
        let mut builder = TrialBuilder {
            folder: self.folder,
            whole: self.manifest,
            items: &items,
            limit: self.limit,
            scratch: TempNames(self.scratch, 0.into()),
            versions: HashMap::new(),
        };
        let least = plan::shares(&items, 0);
        let (mut best, packed) = builder.pack(&least, self.archive)?;
        let bytes = self.keep_if_it_fits(packed)?;
        if bytes >= self.limit {
            // The margin is for times and pseudonyms, which differ in the next try and compress
            // differently.
            let smallest = bytes.min(self.whole_bytes);
            let with_margin = smallest + smallest / 100 + 200;
            return Err(ShrinkError::TooSmall(with_margin.div_ceil(1000)));
        }

        let mut measured = HashMap::from([(least, bytes)]);
        let mut fits = Point { budget: 0, bytes };
        let mut too_large = Point {
            budget: plan::full_budget(&items),
            bytes: self.whole_bytes,
        };
        let mut latest = [too_large, fits];
        while (fits.bytes as f64) < self.limit as f64 * FULL_ENOUGH
            && too_large.budget - fits.budget > 1 + too_large.budget / 500
            && measured.len() < MAX_TRIALS
        {
            let budget = self.next_budget(latest, fits, too_large);
            let shares = plan::shares(&items, budget);
            let bytes = match measured.get(&shares) {
                Some(&bytes) => bytes,
                None => {
                    let (trial, packed) = builder.pack(&shares, self.archive)?;
                    let bytes = self.keep_if_it_fits(packed)?;
                    if bytes < self.limit {
                        best = trial;
                    }
                    *measured.entry(shares).or_insert(bytes)
                }
            };
            let point = Point { budget, bytes };
            latest = [latest[1], point];
            match bytes < self.limit {
                true => fits = point,
                false => too_large = point,
            }
        }
        Ok(best)
    }

    /// Picks the next budget by the secant method, or by bisection if that leaves the known bounds.
    fn next_budget(&self, [a, b]: [Point; 2], fits: Point, too_large: Point) -> u64 {
        let slope = (b.budget as f64 - a.budget as f64) / (b.bytes as f64 - a.bytes as f64);
        let budget = (b.budget as f64 + (self.limit as f64 * AIM - b.bytes as f64) * slope) as u64;
        match fits.budget < budget && budget < too_large.budget {
            true => budget,
            false => fits.budget.midpoint(too_large.budget),
        }
    }

    fn keep_if_it_fits(&self, packed: TempPath) -> io::Result<u64> {
        let bytes = packed.0.metadata()?.len();
        if bytes < self.limit {
            fs::rename(&packed.0, self.archive)?;
        }
        Ok(bytes)
    }
}
