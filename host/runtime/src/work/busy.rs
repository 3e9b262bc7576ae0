//! Limits how many nodes with running GPU pods have intrusive work done on them at once.

use std::collections::{HashSet, VecDeque};
use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use gather_cluster::{Failure, Kind};
use tokio::sync::oneshot;

use crate::context::Context;
use crate::lock;

const AT_LEAST: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BusyNodes {
    /// A tenth, and at least four.
    #[default]
    Auto,
    Count(u16),
    Percent(u8),
}

pub(crate) struct Gate {
    /// `None` if it cannot be known, and every node is taken to be busy.
    busy: Option<HashSet<String>>,
    limit: usize,
    queue: Arc<Mutex<Queue>>,
}

#[derive(Default)]
struct Queue {
    free: usize,
    waiting: VecDeque<oneshot::Sender<Place>>,
    seen: HashSet<String>,
}

/// Dropped, it goes to the next in the queue.
pub(crate) struct Place(Option<Arc<Mutex<Queue>>>);

/// A place in the queue, which becomes leave to go ahead.
pub(crate) type Turn = BoxFuture<'static, Option<Place>>;

impl BusyNodes {
    /// Shards run side by side, and the limit is for the whole cluster.
    fn limit_per_shard(self, busy: usize, shards: u16) -> usize {
        let whole = self.limit(busy);
        (whole / usize::from(shards.max(1))).max(whole.min(1))
    }

    fn limit(self, busy: usize) -> usize {
        match self {
            Self::Auto => (busy / 10).max(AT_LEAST),
            Self::Count(count) => count.into(),
            Self::Percent(0) => 0,
            Self::Percent(percent) => (busy * usize::from(percent) / 100).max(1),
        }
    }
}

impl FromStr for BusyNodes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = match text.strip_suffix('%') {
            Some(percent) => percent
                .parse()
                .ok()
                .filter(|p| *p <= 100)
                .map(Self::Percent),
            None => text.parse().ok().map(Self::Count),
        };
        parsed.ok_or("write a count such as 8, or a share such as 25%")
    }
}

impl fmt::Display for BusyNodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

impl Gate {
    pub(crate) async fn of(context: &Context) -> &Self {
        context.run.busy.get_or_init(|| Self::new(context)).await
    }

    async fn new(context: &Context) -> Self {
        let busy = context.run.cluster.busy_nodes(&context.run.targets).await;
        let count = match &busy {
            Ok(busy) => busy.len(),
            Err(failure) => {
                context.note(None, &format!("every node is taken to be busy: {failure}"));
                let pods = context.pods().await.unwrap_or_default();
                HashSet::<&String>::from_iter(pods.values().map(|pod| &pod.node)).len()
            }
        };
        let options = &context.run.options;
        let shards = options.chosen.shard().map_or(1, |shard| shard.count);
        let limit = options.busy_nodes.limit_per_shard(count, shards);
        Self {
            busy: busy.ok(),
            limit,
            queue: Arc::new(Mutex::new(Queue {
                free: limit,
                ..Queue::default()
            })),
        }
    }

    /// Joins the queue now, so that nodes get their turns in the order in which the plugin asked.
    pub(crate) fn enqueue(&self, node: &str) -> Result<Turn, Failure> {
        if self.busy.as_ref().is_some_and(|busy| !busy.contains(node)) {
            return Ok(ready(None).boxed());
        }
        if self.limit == 0 {
            return Err(Kind::Declined.because("left out by --busy-nodes, since the node is busy"));
        }
        let mut queue = lock(&self.queue);
        let is_new = queue.seen.insert(node.to_owned());
        if queue.free > 0 {
            queue.free -= 1;
            return Ok(ready(Some(Place(Some(self.queue.clone())))).boxed());
        }
        let (sender, receiver) = oneshot::channel();
        // A node that comes back is one whose first attempt failed, and so the one that matters.
        match is_new {
            true => queue.waiting.push_back(sender),
            false => queue.waiting.push_front(sender),
        }
        Ok(receiver.map(Result::ok).boxed())
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let Some(shared) = self.0.take() else { return };
        let mut queue = lock(&shared);
        while let Some(next) = queue.waiting.pop_front() {
            match next.send(Place(Some(shared.clone()))) {
                Ok(()) => return,
                Err(mut unwanted) => unwanted.0 = None,
            }
        }
        queue.free += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_a_tenth_but_at_least_four() {
        assert_eq!([0, 49, 1000].map(|n| BusyNodes::Auto.limit(n)), [4, 4, 100]);
        assert_eq!("25%".parse::<BusyNodes>().unwrap().limit(3), 1);
        assert_eq!("0".parse::<BusyNodes>().unwrap().limit(100), 0);
        assert!("101%".parse::<BusyNodes>().is_err());
    }

    #[test]
    fn shards_share_the_limit() {
        let of_three = |limit| BusyNodes::Count(limit).limit_per_shard(100, 3);
        assert_eq!([0, 1, 10].map(of_three), [0, 1, 3]);
    }
}
