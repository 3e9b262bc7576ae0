//! One collection: all plugins side by side, then what can only be recorded at the end.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::future::join_all;
use gather_bundle::{Bundle, Problem};
use gather_cluster::{Cluster, Failure, Kind, Query};
use gather_policy::Manifest;
use tokio::runtime::Handle;
use tokio::sync::{OnceCell, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::context::Context;
use crate::replay::record;
use crate::sandbox::Sandbox;
use crate::work::busy::Gate;
use crate::work::scratch;
use crate::{BusyNodes, Chosen, Plugin, Progress, Replay};

/// After an interruption: time to stop commands on nodes and to write out partial files.
const WIND_DOWN: Duration = Duration::from_secs(3);
const GUEST_STACK_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub enum Mode {
    Live,
    /// Reads objects, since they decide what a plugin asks for next, but no log, and runs nothing.
    DryRun,
    Replay(Arc<Replay>),
}

pub struct Options {
    pub mode: Mode,
    /// Caps the time limits that manifests give their commands.
    pub command_timeout: Option<Duration>,
    pub plugin_timeout: Duration,
    pub passive: bool,
    pub busy_nodes: BusyNodes,
    pub chosen: Chosen,
    /// No older log lines are wanted.
    pub since: Option<jiff::Timestamp>,
    /// Whether `oc adm must-gather` will copy the bundle.
    pub is_for_oc: bool,
    /// Cancelled to end the run early.
    pub stop: CancellationToken,
}

pub struct Assignment {
    pub plugin: Plugin,
    pub is_built_in: bool,
    /// Those that differ from the manifest's defaults.
    pub settings: BTreeMap<String, String>,
    /// A plugin whose target could not be resolved does not run.
    pub target: Result<Option<String>, Failure>,
    pub progress: Arc<Progress>,
}

pub(crate) struct Run {
    pub(crate) cluster: Cluster,
    pub(crate) bundle: Bundle,
    pub(crate) options: Options,
    pub(crate) runtime: Handle,
    pub(crate) busy: OnceCell<Gate>,
    /// Counts the plugins that are still at their first look at the cluster.
    pub(crate) first_looks: TaskTracker,
    /// For each pod with a companion's labels, by namespace and name, whether it was believed.
    pub(crate) is_companion: Mutex<HashMap<(String, String), bool>>,
    pub(crate) targets: Vec<String>,
    /// The lists that went into a file whole, as YAML.
    pub(crate) printed: Mutex<HashSet<Query>>,
    manifests: Vec<Arc<Manifest>>,
}

/// Whatever goes wrong is recorded in the bundle. Earlier plugins have first claim to a path.
pub async fn collect(cluster: Cluster, bundle: Bundle, plugins: Vec<Assignment>, options: Options) {
    let run = Arc::new(Run {
        cluster,
        bundle,
        options,
        runtime: Handle::current(),
        busy: OnceCell::new(),
        first_looks: TaskTracker::new(),
        is_companion: Mutex::default(),
        targets: plugins
            .iter()
            .filter_map(|a| a.target.clone().ok()?)
            .collect(),
        printed: Mutex::default(),
        manifests: plugins.iter().map(|a| a.plugin.manifest.clone()).collect(),
    });
    for (node, process) in run.bundle.survivors() {
        run.cluster.node(&node).note_unkillable(&process);
    }
    let sandbox = Sandbox::new()
        .map(Arc::new)
        .map_err(|error| Kind::Failed.because(format!("cannot start WebAssembly: {error:#}")));
    let start = |plugin| run_plugin(&run, &sandbox, plugin, run.first_looks.token());
    let plugins = Vec::from_iter(plugins.into_iter().map(start));
    run.first_looks.close();
    futures::join!(scratch::remove_earlier(&run), join_all(plugins));
    scratch::report_left(&run);
    run.bundle.record_sick_nodes(run.cluster.nodes_seen_sick());
    let _ = tokio::task::spawn_blocking(move || record::lists(&run)).await;
}

async fn run_plugin(
    run: &Arc<Run>,
    sandbox: &Result<Arc<Sandbox>, Failure>,
    given: Assignment,
    first_look: TaskTrackerToken,
) {
    let context = Arc::new(Context {
        run: run.clone(),
        manifest: given.plugin.manifest.clone(),
        is_built_in: given.is_built_in,
        settings: given.settings,
        target: given.target.clone().unwrap_or_default(),
        progress: given.progress,
        stop: run.options.stop.child_token(),
        tasks: TaskTracker::new(),
        log_tasks: TaskTracker::new(),
        first_look: Mutex::new(Some(first_look)),
        is_idle: false.into(),
        started: Instant::now(),
        captured_bytes: Arc::default(),
        has_seen_own_nodes: false.into(),
    });
    warn_of_a_short_cap(&context);
    let has_work = run.options.chosen.has_cluster_wide() || context.manifest.reaches_nodes();
    let work = async {
        match given.target.and_then(|_| sandbox.clone()) {
            Ok(_) if !has_work => {}
            Ok(sandbox) => run_guest(sandbox, given.plugin, &context).await,
            Err(failure) => context.report("not run", None, &failure),
        }
        context.tasks.close();
        context.tasks.wait().await;
    };
    let overdue = async {
        run.options.stop.cancelled().await;
        tokio::time::sleep(WIND_DOWN).await;
    };
    tokio::select! {
        () = work => {}
        () = overdue => context.report("", None, &context.interruption()),
    }

    context.end_first_look();
}

/// A cap that is meant for hung nodes also ends the long commands of healthy ones.
fn warn_of_a_short_cap(context: &Context) {
    let run = &context.run;
    let mut intrusive = context.manifest.command.iter().filter(|c| c.intrusive);
    if let Some(command) =
        intrusive.find(|c| run.cap(c.timeout) < c.timeout && !run.options.passive)
    {
        let [wanted, capped] =
            [command.timeout, run.cap(command.timeout)].map(humantime::format_duration);
        let name = context.name();
        tracing::info!("{name}: --command-timeout ends after {capped} what may need {wanted}");
    }
}

async fn run_guest(sandbox: Arc<Sandbox>, plugin: Plugin, context: &Arc<Context>) {
    let (sender, receiver) = oneshot::channel();
    let guest_context = context.clone();
    let thread = std::thread::Builder::new()
        .name(plugin.name().to_owned())
        .stack_size(GUEST_STACK_BYTES)
        .spawn(move || sender.send(sandbox.run(&plugin, guest_context)));
    let result = match thread {
        Ok(_) => receiver
            .await
            .map_err(|_| Kind::Failed.because("the host failed")),
        Err(error) => Err(error.into()),
    };
    let Err(mut failure) = result.flatten() else {
        return;
    };
    if context.is_idle.load(Relaxed) {
        return;
    } else if context.stop.is_cancelled() {
        failure = context.interruption();
    }
    let message = crate::capability::clipped(&failure.message);
    context.problem(None, failure.kind.as_str(), message);
    // The jobs of a plugin that merely crashed still bring evidence.
    if failure.kind == Kind::Limit {
        context.stop.cancel();
    }
}

impl Run {
    /// The plugin that may write `path`. Deciding by order, not by who asks first, keeps the
    /// result independent of timing.
    pub(crate) fn owner_of(&self, path: &str) -> Option<&str> {
        let owner = self.manifests.iter().find(|m| m.files.write.overlaps(path));
        owner.map(|manifest| manifest.name.as_str())
    }

    /// Gives whether the problem is a new one.
    pub(crate) fn problem(&self, problem: Problem) -> bool {
        let recorded = self.bundle.record_problem(problem);
        if let Some(problem) = &recorded {
            let node = problem.node.as_ref().map(|node| format!("{node}: "));
            let node = node.unwrap_or_default();
            tracing::warn!("{}: {node}{}", problem.plugin, problem.message);
        }
        recorded.is_some()
    }

    pub(crate) fn cap(&self, timeout: Duration) -> Duration {
        timeout.min(self.options.command_timeout.unwrap_or(timeout))
    }
}
