//! The heap profile: a random sample of allocations, each with its stack.
//!
//! jemalloc could give one, but it would tie the binary to the page size and the C library of the
//! machine that built it, and has none on macOS.

mod allocator;

use std::collections::HashMap;
use std::io;
use std::sync::Mutex;
use std::time::Duration;

pub use allocator::SamplingAllocator;
pub(crate) use allocator::{start, unsampled};

use crate::format::Builder;
use crate::lock;

/// The mean distance between two sampled bytes.
const PERIOD_BYTES: f64 = (128 << 10) as f64;
/// The way from a caller to the allocator, and ours from there to the stack, say nothing.
const PLUMBING: [&str; 6] = [
    "backtrace::",
    "gather_profile::",
    "__rust",
    "alloc::alloc",
    "alloc::raw_vec",
    "std::thread::local",
];

static SAMPLES: Mutex<Option<Samples>> = Mutex::new(None);

#[derive(Default)]
struct Samples {
    random: Option<fastrand::Rng>,
    /// Positions in `totals`.
    stacks: HashMap<Vec<usize>, usize>,
    totals: Vec<Totals>,
    /// By address: the position of its stack, and what it stands for.
    live: HashMap<usize, (usize, Amount)>,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    allocated: Amount,
    in_use: Amount,
}

/// Objects and bytes.
type Amount = [i64; 2];

impl Samples {
    fn with<T>(action: impl FnOnce(&mut Self) -> T) -> T {
        action(lock(&SAMPLES).get_or_insert_default())
    }

    /// Random, since a fixed distance could fall in step with a loop. Never 0.
    fn next_distance(&mut self) -> usize {
        let random = self.random.get_or_insert(fastrand::Rng::with_seed(1));
        (-(1.0 - random.f64()).ln() * PERIOD_BYTES) as usize + 1
    }

    fn add(&mut self, address: usize, size: usize, stack: Vec<usize>) {
        let chance = 1.0 - (-(size as f64) / PERIOD_BYTES).exp();
        let amount = [1.0, size as f64].map(|own| (own / chance).round() as i64);
        let position = *self.stacks.entry(stack).or_insert_with(|| {
            self.totals.push(Totals::default());
            self.totals.len() - 1
        });
        let totals = &mut self.totals[position];
        change(&mut totals.allocated, amount, 1);
        change(&mut totals.in_use, amount, 1);
        self.live.insert(address, (position, amount));
    }

    /// Gives whether the address was a sampled one.
    fn remove(&mut self, address: usize) -> bool {
        let Some((position, amount)) = self.live.remove(&address) else {
            return false;
        };
        change(&mut self.totals[position].in_use, amount, -1);
        true
    }
}

fn change(total: &mut Amount, by: Amount, sign: i64) {
    *total = [total[0] + sign * by[0], total[1] + sign * by[1]];
}

/// Must be called within [`unsampled`].
pub(crate) fn profile() -> io::Result<Vec<u8>> {
    let all: Vec<(Vec<usize>, Totals)> = Samples::with(|samples| {
        let stacks = samples.stacks.iter();
        let with_totals = stacks.map(|(stack, at)| (stack.clone(), samples.totals[*at]));
        with_totals.collect()
    });
    let measures = [
        ("alloc_objects", "count"),
        ("alloc_space", "bytes"),
        ("inuse_objects", "count"),
        ("inuse_space", "bytes"),
    ];
    let period = (PERIOD_BYTES as i64, ("space", "bytes"));
    let mut profile = Builder::new(&measures, period, Duration::ZERO);
    for (stack, totals) in all {
        let stack = profile.resolve(stack.into_iter());
        let is_plumbing = |name: &&String| PLUMBING.iter().any(|part| name.contains(part));
        let caller = stack.iter().take_while(is_plumbing).count();
        profile.add(&stack[caller..], [totals.allocated, totals.in_use].concat());
    }
    profile.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_estimates_the_whole_and_forgets_what_is_freed() {
        for (size, count) in [(100, 4_000_000), (1 << 20, 400)] {
            let mut samples = Samples::default();
            let mut left = samples.next_distance();
            for address in 0..count {
                left = left.checked_sub(size).unwrap_or_else(|| {
                    samples.add(address, size, vec![1]);
                    samples.next_distance()
                });
            }
            let bytes = samples.totals[0].in_use[1] as usize;
            assert!(bytes.abs_diff(size * count) < size * count / 10, "{bytes}");

            for address in Vec::from_iter(samples.live.keys().copied()) {
                assert!(samples.remove(address));
            }
            assert_eq!(samples.totals[0].in_use, [0, 0]);
            assert_eq!(samples.totals[0].allocated[1] as usize, bytes);
        }
    }
}
