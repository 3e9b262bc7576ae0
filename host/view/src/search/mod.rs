//! Looks for many regular expressions in one pass.
//!
//! A prefilter searches for one literal from each pattern, and a pattern's regular expression runs
//! only on the lines that have its literal. The files are divided among the cores.

mod hits;
mod literals;
mod patterns;
mod prefilter;
mod prefix;
mod scan;

use std::io;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use gather_bundle::View;

pub use hits::Hit;
pub use patterns::Patterns;
use prefilter::Prefilter;
pub use scan::KeepGoing;
use scan::{BLOCK_BYTES, Scan};

/// A batch starts no further file once its hits take this much memory.
const BATCH_BYTES: usize = 8 << 20;

pub struct Search {
    patterns: Patterns,
    prefilter: Prefilter,
    paths: Vec<String>,
    done: usize,
    threads: usize,
}

pub struct FileHits {
    pub path: String,
    /// The hits, in the order of their first lines.
    pub hits: Vec<Hit>,
    /// The error that kept the rest of the file from being searched.
    pub failure: Option<io::Error>,
}

impl Search {
    pub fn new(patterns: Patterns, paths: Vec<String>) -> Result<Self, String> {
        Ok(Self {
            prefilter: Prefilter::of(&patterns)?,
            patterns,
            paths,
            done: 0,
            threads: thread::available_parallelism().map_or(1, NonZero::get),
        })
    }

    /// Continues the search, and returns the next files that have hits or failed, in the order
    /// given. An empty batch means that the search is over.
    pub fn next_batch(&mut self, view: &View, keep_going: &KeepGoing<'_>) -> Vec<FileHits> {
        let (next, bytes) = (AtomicUsize::new(self.done), AtomicUsize::new(0));
        let work = || {
            let (mut block, mut results) = (vec![0; BLOCK_BYTES], Vec::new());
            while bytes.load(Relaxed) < BATCH_BYTES && keep_going() {
                let position = next.fetch_add(1, Relaxed);
                let Some(path) = self.paths.get(position) else {
                    break;
                };
                let Some(mut scan) = Scan::new(&self.patterns, &self.prefilter, path, keep_going)
                else {
                    continue;
                };
                let text = view.read(path);
                let failure = text.and_then(|mut it| scan.run(&mut it, &mut block)).err();
                bytes.fetch_add(scan.hits.bytes, Relaxed);
                let (path, hits) = (path.clone(), scan.hits.all);
                if failure.is_some() || !hits.is_empty() {
                    let file = FileHits {
                        path,
                        hits,
                        failure,
                    };
                    results.push((position, file));
                }
            }
            results
        };
        let mut results = thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let others = Vec::from_iter((1..self.threads).filter_map(spawn));
            let mut results = work();
            for other in others {
                let joined = other.join();
                results.extend(joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        });
        self.done = next.into_inner().min(self.paths.len());
        results.sort_by_key(|(position, _)| *position);
        results.into_iter().map(|(_, file)| file).collect()
    }
}
