//! Divides the room among the files, most important first. If a file is too large to keep, its room
//! goes to the others.

use super::survey::Item;
use super::survey::Rank::{self, Core, Fixed, Healthy, Shared, Sick};
use crate::format::Kept;

const ALL: u64 = u64::MAX;
/// The order in which room is given out. In each round, the files of these ranks grow together, up
/// to this many compressed bytes each. `docs/sharing.md` gives the resulting order of cuts.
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
/// A smaller part of a log is not worth the room that its records take.
const LEAST_SHARE: u64 = 512;

/// Returns each item's share: its full cost if it stays whole, and 0 if it is left out. `budget`
/// does not include the files that are never cut.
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
                let is_of_use =
                    offer == item.cost || (may_be_shortened(item) && offer >= LEAST_SHARE);
                if is_of_use && offer > *share {
                    budget -= offer - *share;
                    *share = offer;
                }
                level < item.cost.min(most)
            });
            level = most.min(level.saturating_add(level / 8));
        }
    }
    // Room that is too small for another whole report can still hold the beginning of one.
    let is_left_out = |(item, share): &(&Item<'_>, &mut u64)| item.log.is_some() && **share == 0;
    if let Some((item, share)) = items.iter().zip(&mut shares).find(is_left_out)
        && budget >= LEAST_SHARE
    {
        *share = budget.min(item.cost);
    }
    shares
}

/// Returns whether an item may be kept in part. For healthy nodes, a few whole bug reports to
/// compare with are worth more than many beginnings.
fn may_be_shortened(item: &Item<'_>) -> bool {
    let log = item.log.as_ref();
    log.is_some_and(|log| item.rank != Healthy || log.kept == Kept::NewestLines)
}

/// Returns the budget at which nothing is cut.
pub(super) fn full_budget(items: &[Item<'_>]) -> u64 {
    let cuttable = items.iter().filter(|item| item.rank != Fixed);
    cuttable.map(|item| item.cost).sum()
}
