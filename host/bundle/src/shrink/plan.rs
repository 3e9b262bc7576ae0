//! Shares out the room. It goes to what matters most first, so what a file too large to keep
//! leaves unused falls to the others.

use super::survey::Item;
use super::survey::Rank::{self, Core, Fixed, Healthy, Shared, Sick};
use crate::Kept;

const ALL: u64 = u64::MAX;
/// In each round the files of these ranks grow together, up to this many compressed bytes each.
/// docs/sharing.md gives the resulting order of cuts.
const ROUNDS: [(&[Rank], u64); 8] = [
    (&[Core, Sick, Shared], 16 << 10),
    (&[Core], 4 << 20),
    (&[Sick, Shared], 256 << 10),
    (&[Core], ALL),
    (&[Sick], ALL),
    (&[Healthy], 4 << 10),
    (&[Shared], ALL),
    (&[Healthy], ALL),
];
/// Less of a log is not worth its records.
const LEAST_SHARE: u64 = 512;

/// The share of each item: its cost if it stays whole, 0 if it goes. `budget` does not cover the
/// files that are never cut.
pub(super) fn shares(items: &[Item<'_>], mut budget: u64) -> Vec<u64> {
    let fixed = |item: &Item<'_>| if item.rank == Fixed { item.cost } else { 0 };
    let mut shares: Vec<u64> = items.iter().map(fixed).collect();
    for (ranks, most) in ROUNDS {
        let mut growing: Vec<usize> = (0..items.len()).collect();
        growing.retain(|&index| ranks.contains(&items[index].rank));
        let mut level = LEAST_SHARE;
        while !growing.is_empty() && budget > 0 {
            growing.retain(|&index| {
                let (item, share) = (&items[index], &mut shares[index]);
                let offer = level.min(*share + budget).min(item.cost);
                let is_of_use = offer == item.cost || (is_shared_out(item) && offer >= LEAST_SHARE);
                if is_of_use && offer > *share {
                    budget -= offer - *share;
                    *share = offer;
                }
                level < item.cost.min(most)
            });
            level = most.min(level.saturating_add(level / 8));
        }
    }
    // Too little for another whole report is still enough for the beginning of one.
    let is_left_out = |(item, share): &(&Item<'_>, &mut u64)| item.log.is_some() && **share == 0;
    if let Some((item, share)) = items.iter().zip(&mut shares).find(is_left_out)
        && budget >= LEAST_SHARE
    {
        *share = budget.min(item.cost);
    }
    shares
}

/// Of healthy nodes, a few whole bug reports to compare with are worth more than many beginnings.
fn is_shared_out(item: &Item<'_>) -> bool {
    let log = item.log.as_ref();
    log.is_some_and(|log| item.rank != Healthy || log.kept == Kept::NewestLines)
}

/// The budget with which nothing is cut.
pub(super) fn full_budget(items: &[Item<'_>]) -> u64 {
    let cuttable = items.iter().filter(|item| item.rank != Fixed);
    cuttable.map(|item| item.cost).sum()
}
