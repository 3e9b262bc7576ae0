//! Kubernetes reads, logs and commands, streamed and scheduled. Every wait here has a deadline.

mod api;
mod channels;
mod clock;
mod discovery;
mod exec;
mod failure;
mod frames;
pub mod gpu;
mod health;
mod list;
mod log_check;
mod log_line;
mod logs;
mod objects;
mod pod_changes;
mod pool;
mod port;
mod provenance;
mod query;
mod runner;
mod schedule;
mod session;
mod summary;
mod target;
pub mod ways;

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::OnceCell;

pub use api::backoff;
pub use exec::{ContainerRef, PlainResult};
pub use failure::{Failure, Kind};
pub use list::List;
pub use logs::LogRequest;
pub use objects::Pods;
pub use pool::Slot;
pub use port::PortRequest;
pub use query::Query;
pub use runner::{Ending, RUNNER_SCRIPT, Runner, Step, Word};
pub use schedule::Node;
pub use session::{Event, Session, StepEnd};
pub use summary::{ContainerSummary, NodeSummary, Pairs, PodSummary};
pub use target::TargetError;

/// Applied to each object as it arrives; gives the number of values that it masked.
pub type ObjectFilter = Box<dyn Fn(&mut serde_json::Value) -> u64 + Send + Sync>;

/// Gives the objects that a query found in an earlier run.
pub type RecordedLists =
    Box<dyn Fn(&Query) -> Result<Vec<serde_json::Value>, Failure> + Send + Sync>;

pub enum Source {
    Live(kube::Client),
    /// Only lists are served; every other request fails as unrecorded.
    Replayed(RecordedLists),
}

pub struct Options {
    /// How many logs are fetched at once; the other pools are sized from it.
    pub concurrency: usize,
    /// How many files the process may have open.
    pub open_files: usize,
    /// How long a request or stream may stay silent.
    pub silence: Duration,
    /// Where lists wait for their readers, instead of in memory.
    pub scratch: File,
    pub filter: Option<ObjectFilter>,
}

#[derive(Clone)]
pub struct Cluster(Arc<Shared>);

struct Shared {
    source: Source,
    silence: Duration,
    filter: Option<ObjectFilter>,
    scratch: Arc<list::Scratch>,
    schedule: schedule::Schedule,
    /// That of the API server, by channel.
    health: [health::Health; 3],
    clock: clock::Clock,
    upgrades: channels::Upgrades,
    discovered: Once<String, Arc<serde_json::Value>>,
    lists: Once<Query, Arc<List>>,
    pods: Once<String, Arc<Pods>>,
    pods_by_node: Once<String, Arc<objects::NamesByNode>>,
    nodes: Once<(), Arc<Vec<NodeSummary>>>,
    /// By target.
    sick: Once<String, Arc<BTreeSet<String>>>,
}

impl Cluster {
    pub fn new(source: Source, options: Options) -> Self {
        Self(Arc::new(Shared {
            source,
            silence: options.silence,
            filter: options.filter,
            scratch: Arc::new(list::Scratch::new(options.scratch)),
            schedule: schedule::Schedule::new(options.concurrency, options.open_files),
            health: Default::default(),
            clock: clock::Clock::default(),
            upgrades: channels::Upgrades::default(),
            discovered: Once::default(),
            lists: Once::default(),
            pods: Once::default(),
            pods_by_node: Once::default(),
            nodes: Once::default(),
            sick: Once::default(),
        }))
    }

    /// Every list that has been asked for, with its outcome.
    pub fn fetched_lists(&self) -> Vec<(Query, Result<Arc<List>, Failure>)> {
        self.0.lists.answered()
    }

    fn client(&self) -> Result<&kube::Client, api::Refusal> {
        match &self.0.source {
            Source::Live(client) => Ok(client),
            Source::Replayed(_) => Err(api::Refusal::Transport(Failure::unrecorded())),
        }
    }
}

type Answer<V> = Arc<OnceCell<Result<V, Failure>>>;

/// Works out each key's answer once, however many ask for it at the same time.
struct Once<K, V>(Mutex<HashMap<K, Answer<V>>>);

impl<K, V> Default for Once<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Hash + Eq, V: Clone> Once<K, V> {
    fn answered(&self) -> Vec<(K, Result<V, Failure>)> {
        let cells = lock(&self.0);
        let answered = cells
            .iter()
            .filter_map(|(key, cell)| Some((key.clone(), cell.get()?.clone())));
        answered.collect()
    }

    async fn get(
        &self,
        key: K,
        work: impl Future<Output = Result<V, Failure>>,
    ) -> Result<V, Failure> {
        let cell = lock(&self.0).entry(key).or_default().clone();
        cell.get_or_init(|| work).await.clone()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
