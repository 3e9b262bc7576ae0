//! The table of sampled allocations.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

/// The mean number of bytes allocated between two samples.
pub(super) const PERIOD_BYTES: f64 = (128 << 10) as f64;

/// This must be the standard mutex, because the allocator locks it. `parking_lot` allocates while
/// it holds its internal locks, so using it here could deadlock.
static SAMPLES: Mutex<Option<Samples>> = Mutex::new(None);

#[derive(Default)]
pub(super) struct Samples {
    random: Option<fastrand::Rng>,
    /// Maps each stack to its index in `totals`.
    stacks: HashMap<Vec<usize>, usize>,
    totals: Vec<Totals>,
    /// Maps the address of each live sample to its index in `totals` and the amount it represents.
    live: HashMap<usize, (usize, Amount)>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) allocated: Amount,
    pub(super) in_use: Amount,
}

/// A number of objects and a number of bytes.
type Amount = [i64; 2];

impl Samples {
    pub(super) fn with<T>(action: impl FnOnce(&mut Self) -> T) -> T {
        let mut samples = SAMPLES.lock().unwrap_or_else(PoisonError::into_inner);
        action(samples.get_or_insert_default())
    }

    pub(super) fn totals_by_stack(&self) -> Vec<(Vec<usize>, Totals)> {
        let stacks = self.stacks.iter();
        let with_totals = stacks.map(|(stack, at)| (stack.clone(), self.totals[*at]));
        with_totals.collect()
    }

    /// Returns the number of bytes until the next sample, which is at least 1. It is random,
    /// because a fixed interval could keep hitting the same allocation in a loop.
    pub(super) fn next_distance(&mut self) -> usize {
        let random = self.random.get_or_insert(fastrand::Rng::with_seed(1));
        (-(1.0 - random.f64()).ln() * PERIOD_BYTES) as usize + 1
    }

    pub(super) fn add(&mut self, address: usize, size: usize, stack: Vec<usize>) {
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

    /// Records that `address` was freed, and returns whether it had been sampled.
    pub(super) fn remove(&mut self, address: usize) -> bool {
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
