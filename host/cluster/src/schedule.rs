//! How much is asked at once.
//!
//! Each kind of work has its own pool, so that long jobs never hold the slots of short ones.
//! A job takes its node's slot first: it then holds no shared slot while that node is slow.
//! Sick nodes overtake healthy ones, so that a run that is cut short has what matters.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::{Semaphore, SetOnce};

use crate::health::Health;
use crate::pool::{Exclusive, Pool, Precedence, Slot};
use crate::{Cluster, lock};

const LOGS_PER_NODE: usize = 4;
const PORTS_PER_NODE: usize = 3;
const COMMANDS_PER_NODE: usize = 3;
/// Long commands wait on their nodes, not on us, so many more of them fit.
const LONG_COMMANDS_PER_SLOT: usize = 4;
/// Starting a process is the costly part of an exec, and more at once gain nothing. With twelve
/// starting in one container, as in the lab, containerd 1.6 overruns its queue of 32 exits and then
/// handles one a second.
const STARTS_AT_ONCE: usize = 6;
/// A start that takes longer is waiting for a sick node, and must not hold up the others.
const LONGEST_START: Duration = Duration::from_secs(3);
const DESCRIPTORS_IN_RESERVE: usize = 40;
/// Its socket and its spool file.
const DESCRIPTORS_PER_JOB: usize = 2;

pub(crate) struct Schedule {
    requests: Arc<Semaphore>,
    logs: Pool,
    ports: Pool,
    commands: Pool,
    long_commands: Pool,
    starts: Pool,
    long_starts: Pool,
    /// Each second that a long command takes to start is added to the run, whereas other work can
    /// be done while it runs.
    long_start: Precedence,
    nodes: Mutex<HashMap<String, Arc<Node>>>,
}

/// What this run has learnt of one node.
pub struct Node {
    logs: Arc<Semaphore>,
    ports: Arc<Semaphore>,
    commands: Arc<Semaphore>,
    long_commands: Arc<Semaphore>,
    gpu: Exclusive,
    /// By channel.
    pub(crate) health: [Health; 3],
    sick: SetOnce<()>,
    unkillable: OnceLock<String>,
}

impl Schedule {
    pub(crate) fn new(concurrency: usize, open_files: usize) -> Self {
        let affordable = open_files.saturating_sub(DESCRIPTORS_IN_RESERVE) / DESCRIPTORS_PER_JOB;
        let concurrency = concurrency.min(affordable / 4).max(1);
        let requests = concurrency.div_ceil(4);
        let left = affordable.saturating_sub(2 * (concurrency + requests));
        let long_start = Precedence::default();
        let long_starts = Pool::new(STARTS_AT_ONCE);
        Self {
            requests: limit(requests),
            logs: Pool::new(concurrency).giving_way_to(&long_start),
            ports: Pool::new(requests).giving_way_to(&long_start),
            commands: Pool::new(concurrency).giving_way_to(&long_start),
            long_commands: Pool::new(left.clamp(1, concurrency * LONG_COMMANDS_PER_SLOT)),
            starts: long_starts.second_line().giving_way_to(&long_start),
            long_starts,
            long_start,
            nodes: Mutex::default(),
        }
    }

    pub(crate) async fn paced_start<T>(
        &self,
        node: &Node,
        long: bool,
        start: impl Future<Output = T>,
    ) -> T {
        let claim = long.then(|| self.long_start.claim());
        let mut slot = Slot::default();
        let starts = if long {
            &self.long_starts
        } else {
            &self.starts
        };
        starts.add_to(&mut slot, node.sick.wait().map(drop)).await;
        let mut start = std::pin::pin!(start);
        if let Ok(started) = tokio::time::timeout(LONGEST_START, &mut start).await {
            return started;
        }
        drop((slot, claim));
        start.await
    }

    pub(crate) async fn request_slot(&self) -> Slot {
        let mut slot = Slot::default();
        slot.add(&self.requests).await;
        slot
    }
}

impl Cluster {
    pub fn node(&self, name: &str) -> Arc<Node> {
        let mut nodes = lock(&self.0.schedule.nodes);
        nodes.entry(name.to_owned()).or_default().clone()
    }

    pub(crate) fn bring_forward(&self, sick_nodes: BTreeSet<String>) {
        for name in sick_nodes {
            let _ = self.node(&name).sick.set(());
        }
    }

    pub async fn log_slot(&self, node: &Node) -> Slot {
        node.take(&node.logs, &self.0.schedule.logs).await
    }

    /// A profile holds its slot for as long as it is being taken, so this is no log's or command's.
    pub async fn port_slot(&self, node: &Node) -> Slot {
        node.take(&node.ports, &self.0.schedule.ports).await
    }

    pub async fn command_slot(&self, node: &Node, touches_gpu: bool, long: bool) -> Slot {
        let schedule = &self.0.schedule;
        let (own, shared) = match long {
            true => (&node.long_commands, &schedule.long_commands),
            false => (&node.commands, &schedule.commands),
        };
        // A long command takes the GPUs too, or it would meet the runner's lock and have to poll.
        match touches_gpu || long {
            true => node.gpu.with(|| node.take(own, shared)).await,
            false => node.take(own, shared).await,
        }
    }
}

impl Default for Node {
    fn default() -> Self {
        Self {
            logs: limit(LOGS_PER_NODE),
            ports: limit(PORTS_PER_NODE),
            commands: limit(COMMANDS_PER_NODE),
            long_commands: limit(1),
            gpu: Exclusive::default(),
            health: Default::default(),
            sick: SetOnce::new(),
            unkillable: OnceLock::new(),
        }
    }
}

impl Node {
    async fn take(&self, own: &Arc<Semaphore>, shared: &Pool) -> Slot {
        let mut slot = Slot::default();
        slot.add(own).await;
        shared.add_to(&mut slot, self.sick.wait().map(drop)).await;
        slot
    }

    /// The process that SIGKILL did not end, if there is one.
    pub fn unkillable(&self) -> Option<&str> {
        self.unkillable.get().map(String::as_str)
    }

    pub fn note_unkillable(&self, process: &str) {
        self.unkillable.get_or_init(|| process.to_owned());
    }
}

fn limit(size: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(size))
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};

    use super::*;

    #[tokio::test]
    async fn long_and_short_starts_share_one_cap_and_the_long_go_first() {
        let (schedule, node) = (Schedule::new(32, 1024), Node::default());
        let (starting, most, order) = (Cell::new(0), Cell::new(0), RefCell::new(Vec::new()));
        let start = async |long| {
            order.borrow_mut().push(long);
            starting.set(starting.get() + 1);
            most.set(most.get().max(starting.get()));
            tokio::task::yield_now().await;
            starting.set(starting.get() - 1);
        };
        let kinds = [[false; STARTS_AT_ONCE], [true; STARTS_AT_ONCE]].concat();
        let jobs = kinds.repeat(2).into_iter();
        futures::future::join_all(jobs.map(|long| schedule.paced_start(&node, long, start(long))))
            .await;
        assert_eq!(most.get(), STARTS_AT_ONCE);
        let expected = [false, true, true, false].map(|long| [long; STARTS_AT_ONCE]);
        assert_eq!(order.into_inner(), expected.concat());
    }
}
