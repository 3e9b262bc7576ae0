//! The scheduler itself, which takes a job through the gates that the parent module lists.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};

use super::busy::{BusyPermit, BusyPolicy, BusyQueue, BusyTurn};
use super::gpu_check;
use super::pool::{Exclusive, Pool, Priority, Slots};
use super::starts::{Start, Starts};
use crate::{Area, Cluster, Failure, Node};

const LOGS_PER_NODE: usize = 4;
const PORTS_PER_NODE: usize = 3;
const COMMANDS_PER_NODE: usize = 3;
const INTRUSIVE_COMMANDS_PER_NODE: usize = 1;

/// The kind of a job, which decides the gates that it must pass.
pub enum Work {
    Log,
    /// A port-forward. These have their own slots, because a profile takes many seconds.
    Port,
    /// A batch of commands that leave the GPUs alone.
    Command,
    /// A batch in which a command touches the GPUs, and none is intrusive.
    GpuCommand,
    /// A batch with a long, heavy command, such as the bug report.
    /// [`Scheduler::join_busy_queue`] gives the turn.
    Intrusive(BusyTurn),
}

/// One run's scheduler, which all of its plugins share.
pub struct Scheduler {
    cluster: Cluster,
    busy_policy: BusyPolicy,
    busy_queue: OnceCell<BusyQueue>,
    nodes: Mutex<HashMap<String, Arc<NodeSlots>>>,
    logs: Pool,
    ports: Pool,
    commands: Pool,
    intrusive_commands: Pool,
    starts: Starts,
}

struct NodeSlots {
    state: Arc<Node>,
    gpus: Exclusive,
    logs: Arc<Semaphore>,
    ports: Arc<Semaphore>,
    commands: Arc<Semaphore>,
    intrusive_commands: Arc<Semaphore>,
}

/// A job's permission to run. Dropping it releases all that the job took at the gates.
pub struct Permit<'a> {
    _busy: Option<BusyPermit>,
    slots: Slots,
    node: Arc<Node>,
    starts: &'a Starts,
}

impl Scheduler {
    pub fn new(cluster: Cluster, busy_policy: BusyPolicy) -> Self {
        let limits = &cluster.0.limits;
        let intrusive_start = Priority::default();
        Self {
            logs: Pool::new(limits.logs).yielding_to(&intrusive_start),
            ports: Pool::new(limits.ports).yielding_to(&intrusive_start),
            commands: Pool::new(limits.commands).yielding_to(&intrusive_start),
            intrusive_commands: Pool::new(limits.intrusive_commands),
            starts: Starts::new(intrusive_start),
            nodes: Mutex::default(),
            busy_queue: OnceCell::new(),
            busy_policy,
            cluster,
        }
    }

    /// Waits until the job may start. Dropping the future gives up the job's place in every queue.
    pub async fn admit(&self, node: &str, work: Work) -> Permit<'_> {
        let node = self.slots_of(node);
        let (on_node, pool, uses_gpus) = match work {
            Work::Log => (&node.logs, &self.logs, false),
            Work::Port => (&node.ports, &self.ports, false),
            Work::Command => (&node.commands, &self.commands, false),
            Work::GpuCommand => (&node.commands, &self.commands, true),
            // Without the GPUs, it would find the runner's lock taken and have to poll.
            Work::Intrusive(_) => (&node.intrusive_commands, &self.intrusive_commands, true),
        };
        let busy = match work {
            Work::Intrusive(turn) => turn.wait().await,
            _ => None,
        };
        let take_slots = || async {
            let mut slots = Slots::default();
            slots.take(on_node).await;
            pool.take(&mut slots, node.state.found_sick()).await;
            slots
        };
        let slots = match uses_gpus {
            true => node.gpus.take_after(take_slots).await,
            false => take_slots().await,
        };
        Permit {
            _busy: busy,
            slots,
            node: node.state.clone(),
            starts: &self.starts,
        }
    }

    /// Gives an intrusive job its place at gate 1, or declines it if no busy node may be touched.
    ///
    /// This is separate from [`Self::admit`] so that it can run on the plugin's thread: nodes then
    /// get their turns in the order in which the plugin asked. The first call finds the busy nodes.
    /// If it cannot, it tells `note`, and takes all nodes of the `target` to be busy.
    pub async fn join_busy_queue(
        &self,
        node: &str,
        target: &Area,
        note: impl FnOnce(&str),
    ) -> Result<BusyTurn, Failure> {
        let survey = || BusyQueue::survey(&self.cluster, &self.busy_policy, target, note);
        self.busy_queue.get_or_init(survey).await.join(node)
    }

    /// Gate 5: fails if the node's GPUs must be left alone right now. The driver pods are looked
    /// for in the `target`. If the user may not read nodes, `note` is told.
    pub async fn check_gpus(
        &self,
        node: &str,
        target: &Area,
        note: impl FnOnce(&str),
    ) -> Result<(), Failure> {
        gpu_check::check(&self.cluster, node, target, note).await
    }

    fn slots_of(&self, node: &str) -> Arc<NodeSlots> {
        let slots = |count| Arc::new(Semaphore::new(count));
        let new = || {
            Arc::new(NodeSlots {
                state: self.cluster.node(node),
                gpus: Exclusive::default(),
                logs: slots(LOGS_PER_NODE),
                ports: slots(PORTS_PER_NODE),
                commands: slots(COMMANDS_PER_NODE),
                intrusive_commands: slots(INTRUSIVE_COMMANDS_PER_NODE),
            })
        };
        let mut nodes = self.nodes.lock();
        nodes.entry(node.to_owned()).or_insert_with(new).clone()
    }
}

impl Permit<'_> {
    /// Gate 6: waits for a turn to open a stream to the node, and then runs `open`.
    pub(crate) async fn start<T>(&self, is_intrusive: bool, open: impl Future<Output = T>) -> T {
        let holds_gpus = self.slots.holds_exclusive();
        let kind = match (is_intrusive, holds_gpus) {
            (true, _) => Start::Intrusive,
            (false, true) => Start::HoldingGpus,
            (false, false) => Start::Ordinary,
        };
        self.starts.pace(&self.node, kind, open).await
    }
}
