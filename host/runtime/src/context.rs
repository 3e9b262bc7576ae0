//! What a plugin's thread and its jobs share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use gather_bundle::{Note, Problem};
use gather_cluster::{Failure, Kind, PodSummary, Pods};
use gather_policy::{Denial, Manifest};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Progress;
use crate::choice::LEFT_OUT;
use crate::run::Run;

pub(crate) struct Context {
    pub(crate) run: Arc<Run>,
    pub(crate) manifest: Arc<Manifest>,
    pub(crate) settings: BTreeMap<String, String>,
    pub(crate) target: Option<String>,
    pub(crate) progress: Arc<Progress>,
    pub(crate) stop: CancellationToken,
    pub(crate) tasks: TaskTracker,
    pub(crate) captured_bytes: Arc<AtomicUsize>,
    /// Whether any output of a node has gone to the plugin itself.
    pub(crate) has_captured: AtomicBool,
}

impl Context {
    pub(crate) fn name(&self) -> &str {
        self.manifest.name.as_str()
    }

    pub(crate) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn_on(work, &self.run.runtime);
    }

    pub(crate) async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let finished = self.stop.run_until_cancelled(work).await;
        finished.unwrap_or_else(|| Err(self.interruption()))
    }

    pub(crate) fn interruption(&self) -> Failure {
        Kind::Interrupted.because("stopped before it had collected everything")
    }

    pub(crate) fn namespace(&self) -> Result<&str, Failure> {
        let target = self.target.as_deref();
        target.ok_or_else(|| Kind::Denied.because("the plugin's manifest declares no target"))
    }

    /// The host's own list of the target's pods, against which logs and routes are checked.
    pub(crate) async fn pods(&self) -> Result<Arc<Pods>, Failure> {
        self.run.cluster.pods(self.namespace()?).await
    }

    pub(crate) async fn target_pod(&self, name: &str) -> Result<PodSummary, Failure> {
        let found = self.pods().await?.get(name).cloned();
        found.ok_or_else(|| Kind::Denied.because(format!("{name:?} is no pod of the target")))
    }

    /// Records a failure as a problem or, if it is no gap, as a note.
    pub(crate) fn report(&self, request: &str, node: Option<&str>, failure: &Failure) {
        let Failure { kind, message } = failure;
        match kind {
            // These hold for every node alike, and are listed once.
            Kind::Forbidden | Kind::Interrupted => self.problem(None, kind.as_str(), message),
            // The manifest names the chosen nodes, which says it for all others.
            Kind::Declined if message == LEFT_OUT => {}
            Kind::Absent | Kind::Declined => self.note(node, &format!("{request}: {message}")),
            _ => self.problem(node, kind.as_str(), &format!("{request}: {message}")),
        }
    }

    pub(crate) fn problem(&self, node: Option<&str>, kind: &str, message: &str) {
        let is_new = self.run.problem(Problem {
            plugin: self.name().to_owned(),
            node: node.map(String::from),
            kind: kind.to_owned(),
            message: message.to_owned(),
        });
        self.progress.problems.fetch_add(is_new.into(), Relaxed);
    }

    pub(crate) fn note(&self, node: Option<&str>, message: &str) {
        let recorded = self.run.bundle.record_note(Note {
            plugin: self.name().to_owned(),
            node: node.map(String::from),
            message: message.to_owned(),
        });
        if let Some(note) = recorded {
            let node = node.map(|node| format!("{node}: ")).unwrap_or_default();
            tracing::debug!("{}: {node}{}", note.plugin, note.message);
        }
    }
}

pub(crate) fn denied(denial: Denial) -> Failure {
    Kind::Denied.because(denial.0)
}
