//! The two ends of a job: the guest holds a [`Job`], and the host finishes its [`Task`].

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::Shared;
use gather_bundle::{JobKey, JobRecord, Request, Share};
use gather_cluster::{Failure, Kind};

use crate::choice::in_other_shard;
use crate::context::Context;
use crate::replay::{Replay, record};
use crate::work::sink::{Capture, Sink};
use crate::{DRY_RUN, Mode};

/// The guest's handle to a job, with which it waits for the outcome.
#[derive(Clone)]
#[allow(unreachable_pub)]
pub struct Job {
    pub(crate) request: Arc<Request>,
    pub(crate) is_of_node: bool,
    /// Set while the job is in a batch that the guest has yet to start.
    pub(crate) held_back: Option<Arc<AtomicBool>>,
    outcome: Shared<oneshot::Receiver<Arc<Outcome>>>,
}

/// The host's side of a job. Finishing it records the outcome and wakes the guest.
pub(crate) struct Task {
    pub(crate) context: Arc<Context>,
    pub(crate) key: JobKey,
    pub(crate) sink: Sink,
    node: Option<String>,
    sender: oneshot::Sender<Arc<Outcome>>,
}

pub(crate) struct Outcome {
    pub(crate) result: Result<(), Failure>,
    pub(crate) exit_code: Option<i32>,
    pub(crate) diagnostics: String,
    pub(crate) captured: Capture,
}

impl From<Result<(), Failure>> for Outcome {
    fn from(result: Result<(), Failure>) -> Self {
        Self {
            result,
            exit_code: None,
            diagnostics: String::new(),
            captured: Capture::default(),
        }
    }
}

impl Outcome {
    pub(crate) fn is_whole(&self) -> bool {
        self.result.as_ref().err().is_none_or(|f| !f.kind.is_gap())
    }

    pub(crate) fn is_out_of_scope(&self) -> bool {
        self.result
            .as_ref()
            .is_err_and(|it| it.kind.is_out_of_scope())
    }
}

impl Job {
    pub(crate) fn outcome(&self) -> impl Future<Output = Arc<Outcome>> + use<> {
        self.outcome.clone().map(|received| {
            let lost = || Arc::new(Err(Kind::Failed.because("the job was never run")).into());
            received.unwrap_or_else(|_| lost())
        })
    }

    /// Fails if the job's batch has not been started, since the guest would then wait for ever.
    pub(crate) fn check_started(&self) -> wasmtime::Result<()> {
        match self
            .held_back
            .as_ref()
            .is_some_and(|held| held.load(Relaxed))
        {
            true => wasmtime::bail!("it waited for a command whose batch it had not started"),
            false => Ok(()),
        }
    }
}

impl Task {
    pub(crate) fn new(
        context: Arc<Context>,
        key: JobKey,
        node: Option<String>,
        sink: Sink,
    ) -> (Job, Self) {
        context.progress.started.fetch_add(1, Relaxed);
        let (sender, receiver) = oneshot::channel();
        let job = Job {
            request: Arc::new(key.request.clone()),
            is_of_node: node.is_some(),
            held_back: None,
            outcome: receiver.shared(),
        };
        let task = Self {
            context,
            key,
            sink,
            node,
            sender,
        };
        (job, task)
    }

    /// Returns the task if there is work to do. Otherwise finishes it and returns `None`.
    pub(crate) fn admit<T>(self, allowed: Result<T, Failure>) -> Option<(Self, T)> {
        let result = match (&self.sink, allowed) {
            (Sink::Refused(failure), _) => Err(failure.clone()),
            (Sink::Kept, _) => Ok(()),
            (_, Err(failure)) => Err(failure),
            (Sink::Section(section), _) if self.is_for_first_shard(section.share()) => {
                Err(in_other_shard())
            }
            (_, Ok(work)) => {
                self.claim_sink();
                return Some((self, work));
            }
        };
        self.finish_now(result.into());
        None
    }

    fn is_for_first_shard(&self, file: Share) -> bool {
        let is_first = self.context.run.options.chosen.has_cluster_wide();
        !is_first && self.node.is_none() && file.is_foreign()
    }

    /// Marks the job's file as this shard's own, whatever the file is called.
    fn claim_sink(&self) {
        match &self.sink {
            Sink::Section(section) => section.learn(Share::Own),
            Sink::Capture(_) if self.node.is_some() => {
                self.context.has_seen_own_nodes.store(true, Relaxed);
            }
            _ => {}
        }
    }

    /// Like [`Self::admit`], for work that needs a live cluster. A dry run declines it, and a
    /// replay answers it from the recording.
    pub(crate) fn admit_live<T>(self, allowed: Result<T, Failure>) -> Option<(Self, T)> {
        let (task, work) = self.admit(allowed)?;
        let context = task.context.clone();
        match &context.run.options.mode {
            Mode::Live => return Some((task, work)),
            Mode::DryRun => task.finish_now(Err(Kind::Declined.because(DRY_RUN)).into()),
            Mode::Replay(replay) => task.replay(replay),
        }
        None
    }

    fn replay(mut self, replay: &Replay) {
        let context = &self.context;
        let redacted = context.run.bundle.redact_key(self.key.clone());
        let version = context.is_built_in.then_some(&*context.manifest.version);
        let answer = replay.answer(&redacted, &self.key, version, &mut self.sink);
        self.finish_now(Outcome {
            exit_code: answer.exit_code,
            diagnostics: answer.diagnostics,
            ..answer.result.into()
        });
    }

    /// Finishes the task on a blocking thread, because the last job of a file also hashes and
    /// compresses it.
    pub(crate) async fn finish(self, outcome: impl Into<Outcome>) {
        let outcome = outcome.into();
        let _ = tokio::task::spawn_blocking(|| self.finish_now(outcome)).await;
    }

    pub(crate) fn finish_now(self, outcome: Outcome) {
        match outcome.is_out_of_scope() {
            true => self.leave_out(outcome),
            false => self.record(outcome),
        }
    }

    /// Ends the job without a journal entry, which would hide another shard's entry after a merge.
    fn leave_out(self, outcome: Outcome) {
        if let Sink::Section(section) = self.sink {
            section.learn(Share::Others);
            section.finish(None, true);
        }
        self.context.progress.ended.fetch_add(1, Relaxed);
        let _ = self.sender.send(Arc::new(outcome));
    }

    fn record(mut self, mut outcome: Outcome) {
        let context = &self.context;
        let bundle = &context.run.bundle;
        let kept = match &mut self.sink {
            Sink::Section(section) => section.seal(),
            Sink::Capture(capture) => capture.redact(context),
            Sink::Kept | Sink::Refused(_) | Sink::Nowhere => Ok(()),
        };
        outcome.result = outcome.result.and(kept.map_err(Failure::from));
        outcome.diagnostics = bundle.redact(&outcome.diagnostics).into_owned();
        if let Err(failure) = &mut outcome.result {
            failure.message = bundle.redact(&failure.message).into_owned();
            if !matches!(self.sink, Sink::Refused(_)) {
                context.report(&self.key.request.to_string(), self.node.as_deref(), failure);
            }
        }

        let failure = outcome.result.as_ref().err();
        let record = JobRecord {
            key: self.key,
            node: self.node,
            time: bundle.now(),
            outcome: crate::journal::outcome(failure),
            message: failure.map(|failure| failure.message.clone()),
            exit_code: outcome.exit_code,
            diagnostics: outcome.diagnostics.clone(),
            ..JobRecord::default()
        };
        match self.sink {
            Sink::Section(section) => {
                context
                    .progress
                    .bytes
                    .fetch_add(section.sealed_bytes(), Relaxed);
                section.finish(Some(record), outcome.is_whole());
            }
            Sink::Capture(capture) => {
                record::capture(bundle, record, &capture.bytes);
                outcome.captured = capture;
            }
            Sink::Refused(_) | Sink::Nowhere => bundle.record_job(record),
            Sink::Kept => {}
        }
        context.progress.ended.fetch_add(1, Relaxed);
        let _ = self.sender.send(Arc::new(outcome));
    }
}
