//! Gate 6: limits how many exec and port-forward streams are being opened at once.

use std::time::Duration;

use super::pool::{Pool, Priority, Slots};
use crate::Node;

/// Starting a process is the costly part of an exec, and starting more at once is no faster. With
/// twelve starting in one container, as in the lab, containerd 1.6 overflows its queue of 32 exits
/// and then handles only one a second.
const STARTS_AT_ONCE: usize = 6;
/// A start that takes longer than this is waiting for a sick node, and gives up its slot.
const LONGEST_START: Duration = Duration::from_secs(3);

/// What is starting, which decides who waits for whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Start {
    /// Waits while an intrusive command starts.
    Ordinary,
    /// Does not wait for intrusive commands, because the one for its own node is waiting for it.
    HoldingGpus,
    Intrusive,
}

pub(super) struct Starts {
    ordinary: Pool,
    preferred: Pool,
    /// Intrusive commands start first. They run longest, so each second that one waits is added to
    /// the whole run, whereas other work can be done while it runs.
    intrusive_start: Priority,
}

impl Starts {
    pub(super) fn new(intrusive_start: Priority) -> Self {
        let preferred = Pool::new(STARTS_AT_ONCE);
        Self {
            ordinary: preferred.second_queue().yielding_to(&intrusive_start),
            preferred,
            intrusive_start,
        }
    }

    pub(super) async fn pace<T>(
        &self,
        node: &Node,
        kind: Start,
        start: impl Future<Output = T>,
    ) -> T {
        let claim = (kind == Start::Intrusive).then(|| self.intrusive_start.claim());
        let pool = match kind {
            Start::Ordinary => &self.ordinary,
            Start::HoldingGpus | Start::Intrusive => &self.preferred,
        };
        let mut slots = Slots::default();
        pool.take(&mut slots, node.found_sick()).await;
        let mut start = std::pin::pin!(start);
        if let Ok(started) = tokio::time::timeout(LONGEST_START, &mut start).await {
            return started;
        }
        drop((slots, claim));
        start.await
    }
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};

    use super::Start::{Intrusive, Ordinary};
    use super::*;

    #[tokio::test]
    async fn all_starts_share_one_cap_and_the_intrusive_go_first() {
        let (starts, node) = (Starts::new(Priority::default()), Node::default());
        let (starting, most, order) = (Cell::new(0), Cell::new(0), RefCell::new(Vec::new()));
        let start = async |kind| {
            order.borrow_mut().push(kind);
            starting.set(starting.get() + 1);
            most.set(most.get().max(starting.get()));
            tokio::task::yield_now().await;
            starting.set(starting.get() - 1);
        };
        let kinds = [[Ordinary; STARTS_AT_ONCE], [Intrusive; STARTS_AT_ONCE]].concat();
        let jobs = kinds.repeat(2).into_iter();
        futures::future::join_all(jobs.map(|kind| starts.pace(&node, kind, start(kind)))).await;
        assert_eq!(most.get(), STARTS_AT_ONCE);
        let expected =
            [Ordinary, Intrusive, Intrusive, Ordinary].map(|kind| [kind; STARTS_AT_ONCE]);
        assert_eq!(order.into_inner(), expected.concat());
    }
}
