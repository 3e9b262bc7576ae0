//! Gate 1: limits how many busy nodes run intrusive commands at once. A node is busy if a GPU
//! workload is running on it.

use std::collections::{HashSet, VecDeque};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::{Area, Cluster, Failure, Kind, NodeSummary, Query, gpu};

const LEAST_AUTOMATIC_LIMIT: usize = 4;
/// `kubectl describe node` uses the same selector, so plugins share this list from the cache.
const NOT_TERMINATED: &str = "status.phase!=Succeeded,status.phase!=Failed";

/// The value of `--busy-nodes`: how many busy nodes may run intrusive commands at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BusyNodes {
    /// A tenth of the busy nodes, and at least four.
    #[default]
    Auto,
    Count(u16),
    Percent(u8),
}

/// How a run treats busy nodes.
pub struct BusyPolicy {
    pub at_once: BusyNodes,
    /// The number of shards that share the limit, which is 1 for a run that is not sharded.
    pub shards: u16,
    /// The namespaces whose operands do not make a node busy.
    pub targets: Vec<String>,
}

pub(super) struct BusyQueue {
    /// `None` if the busy nodes could not be listed. Every node then counts as busy.
    busy: Option<HashSet<String>>,
    limit: usize,
    state: Arc<Mutex<QueueState>>,
}

#[derive(Default)]
struct QueueState {
    free: usize,
    waiting: VecDeque<oneshot::Sender<BusyPermit>>,
    /// The nodes that have joined the queue before.
    seen: HashSet<String>,
}

/// Permission to work on a busy node. On drop, it passes to the next job in the queue.
pub(super) struct BusyPermit(Option<Arc<Mutex<QueueState>>>);

/// A job's place in the queue of busy nodes.
pub struct BusyTurn(Turn);

enum Turn {
    NodeIsIdle,
    Now(BusyPermit),
    Queued(oneshot::Receiver<BusyPermit>),
}

impl BusyNodes {
    /// Divides the limit, because it is for the whole cluster and shards run at the same time.
    fn limit_per_shard(self, busy: usize, shards: u16) -> usize {
        let whole = self.limit(busy);
        (whole / usize::from(shards.max(1))).max(whole.min(1))
    }

    fn limit(self, busy: usize) -> usize {
        match self {
            Self::Auto => (busy / 10).max(LEAST_AUTOMATIC_LIMIT),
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

impl BusyQueue {
    /// Finds the busy nodes, and sizes the queue by their number.
    pub(super) async fn survey(
        cluster: &Cluster,
        policy: &BusyPolicy,
        target: &Area,
        note: impl FnOnce(&str),
    ) -> Self {
        let busy = busy_nodes(cluster, &policy.targets).await;
        let count = match &busy {
            Ok(busy) => busy.len(),
            Err(failure) => {
                note(&format!("every node is taken to be busy: {failure}"));
                let pods = cluster.pods(target).await.unwrap_or_default();
                HashSet::<&String>::from_iter(pods.values().map(|pod| &pod.node)).len()
            }
        };
        let limit = policy.at_once.limit_per_shard(count, policy.shards);
        Self {
            busy: busy.ok(),
            limit,
            state: Arc::new(Mutex::new(QueueState {
                free: limit,
                ..QueueState::default()
            })),
        }
    }

    pub(super) fn join(&self, node: &str) -> Result<BusyTurn, Failure> {
        if self.busy.as_ref().is_some_and(|busy| !busy.contains(node)) {
            return Ok(BusyTurn(Turn::NodeIsIdle));
        }
        if self.limit == 0 {
            return Err(Kind::Declined.because("left out by --busy-nodes, since the node is busy"));
        }
        let mut state = self.state.lock();
        let is_new = state.seen.insert(node.to_owned());
        if state.free > 0 {
            state.free -= 1;
            return Ok(BusyTurn(Turn::Now(BusyPermit(Some(self.state.clone())))));
        }
        let (sender, receiver) = oneshot::channel();
        // A node joins again when its first attempt has failed, and that node matters most.
        match is_new {
            true => state.waiting.push_back(sender),
            false => state.waiting.push_front(sender),
        }
        Ok(BusyTurn(Turn::Queued(receiver)))
    }
}

impl BusyTurn {
    /// Returns `None` for an idle node, which needs no permit.
    pub(super) async fn wait(self) -> Option<BusyPermit> {
        match self.0 {
            Turn::NodeIsIdle => None,
            Turn::Now(permit) => Some(permit),
            Turn::Queued(receiver) => receiver.await.ok(),
        }
    }
}

impl Drop for BusyPermit {
    fn drop(&mut self) {
        let Some(shared) = self.0.take() else { return };
        let mut state = shared.lock();
        while let Some(next) = state.waiting.pop_front() {
            match next.send(BusyPermit(Some(shared.clone()))) {
                Ok(()) => return,
                // That job was cancelled. Empty its permit, whose drop would take the lock again.
                Err(mut unwanted) => unwanted.0 = None,
            }
        }
        state.free += 1;
    }
}

async fn busy_nodes(cluster: &Cluster, targets: &[String]) -> Result<HashSet<String>, Failure> {
    let nodes = cluster.nodes().await?;
    let gpu_nodes = Vec::from_iter(nodes.iter().filter(|node| cluster.is_gpu_node(node)));
    let mut selectors = vec![NOT_TERMINATED.to_owned()];
    // Where few nodes have GPUs, a list for each of them is smaller than one of all pods.
    if gpu_nodes.len() * 4 < nodes.len() {
        let on_node = |node: &&NodeSummary| format!("spec.nodeName={},{NOT_TERMINATED}", node.name);
        selectors = gpu_nodes.iter().map(on_node).collect();
    }
    let lists = selectors.into_iter().map(|fields| async {
        let query = Query {
            fields,
            ..Query::of("pods")
        };
        cluster.list(&query).await
    });
    let mut busy = HashSet::new();
    for list in futures::future::try_join_all(lists).await? {
        for index in list.indices() {
            let pod: Value = list.parse(index)?;
            if gpu::is_running_workload(&pod, targets) {
                busy.extend(pod["spec"]["nodeName"].as_str().map(String::from));
            }
        }
    }
    Ok(busy)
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
