//! What a run remembers about the ways onto its nodes.

use std::collections::{HashMap, HashSet};

use futures::future::{BoxFuture, Shared};
use gather_bundle::Problem;
use gather_cluster::gpu::ways::Entrance;
use gather_cluster::{ContainerRef, Failure};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(super) type Choice = Shared<BoxFuture<'static, Result<Entrance, Failure>>>;

#[derive(Default)]
pub(crate) struct Places {
    pub(super) choices: Mutex<HashMap<String, Choice>>,
    /// The choices that are still being made.
    pub(super) tasks: TaskTracker,
    pub(super) no_ways: Mutex<HashMap<String, NoWay>>,
    shown_remedies: Mutex<HashSet<String>>,
}

/// Why nothing leads onto a node. The remedy is the same for all nodes with this kind of cause.
#[derive(Clone)]
pub(super) struct NoWay {
    pub(super) cause: String,
    pub(super) remedy: String,
}

impl Places {
    /// Whether this problem only repeats, for another plugin or node, that there is no way there.
    pub(crate) fn is_repetition(&self, problem: &Problem) -> bool {
        let no_ways = self.no_ways.lock();
        let no_way = problem.node.as_ref().and_then(|node| no_ways.get(node));
        let no_way = no_way.filter(|it| problem.message.contains(&it.remedy));
        no_way.is_some_and(|it| !self.shown_remedies.lock().insert(it.remedy.clone()))
    }
}

#[derive(Default)]
pub(crate) struct DebugPods {
    /// The pods that may exist. One is listed before it is created, in case the answer is lost.
    pub(super) created: Mutex<Vec<ContainerRef>>,
    /// Ends the execs that keep the pods running. No pod is created after that.
    pub(super) released: CancellationToken,
}

impl DebugPods {
    /// Lists a pod that is about to be created, unless it is too late to delete it again.
    pub(super) fn add(&self, place: &ContainerRef) -> bool {
        let mut created = self.created.lock();
        let is_in_time = !self.released.is_cancelled();
        created.extend(is_in_time.then(|| place.clone()));
        is_in_time
    }
}
