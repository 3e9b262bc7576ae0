//! Runs the commands of a batch that share a container.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gather_bundle::Scratch;
use gather_cluster::{
    ContainerRef, Ending, Event, Failure, Kind, Runner, Session, Step, StepEnd, backoff,
};

use crate::context::Context;
use crate::work::busy::Turn;
use crate::work::job::{Outcome, Task};
use crate::work::{ending, hold, scratch};

/// A command may be heavy, so one whose stream was cut is run again only once.
const ATTEMPTS: u32 = 2;
/// Time for another run's bug report to hang, and for its safe one.
const TURN_PATIENCE: Duration = Duration::from_secs(15 * 60);
const STOP_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Order {
    pub(crate) task: Task,
    pub(crate) step: Step,
    pub(crate) is_copy: bool,
    pub(crate) attempts_made: u32,
}

pub(crate) struct Group {
    pub(crate) context: Arc<Context>,
    pub(crate) container: ContainerRef,
    pub(crate) orders: VecDeque<Order>,
    pub(crate) waiting: Waiting,
}

/// The commands that another run of gather keeps from the node's GPUs.
#[derive(Default)]
pub(crate) struct Waiting {
    orders: Vec<Order>,
    since: Option<Instant>,
    tries: u32,
}

impl Waiting {
    fn has_patience(&mut self) -> bool {
        self.since.get_or_insert_with(Instant::now).elapsed() < TURN_PATIENCE
    }
}

impl Group {
    pub(crate) fn has(&self, property: impl Fn(&Step) -> bool) -> bool {
        self.orders.iter().any(|order| property(&order.step))
    }

    pub(crate) fn withdraw(&mut self, property: impl Fn(&Step) -> bool) -> VecDeque<Order> {
        let (withdrawn, kept) = self
            .orders
            .drain(..)
            .partition(|order| property(&order.step));
        self.orders = kept;
        withdrawn
    }

    pub(crate) async fn run(mut self, turn: Option<Turn>) {
        let context = self.context.clone();
        let cluster = &context.run.cluster;
        let node = cluster.node(&self.container.node);
        let (gpu, long) = (self.has(|s| s.touches_gpu), self.has(|s| s.intrusive));
        // The turn comes first, so that waiting for it does not keep others from the GPU.
        let admitted = context.unless_stopped(async {
            let turn = futures::future::OptionFuture::from(turn).await;
            Ok((turn, Box::pin(cluster.command_slot(&node, gpu, long)).await))
        });
        let (_places, mut result) = match admitted.await {
            Ok(places) => (Some(places), Ok(())),
            Err(failure) => (None, Err(failure)),
        };
        while result.is_ok() && !self.orders.is_empty() {
            result = Box::pin(self.attempt()).await;
            Box::pin(self.requeue_waiting()).await;
        }
        for order in self.orders {
            Box::pin(order.task.finish(result.clone())).await;
        }
    }

    /// Puts back the commands that met another run, after a pause in which that may end.
    async fn requeue_waiting(&mut self) {
        if self.waiting.orders.is_empty() {
            return;
        }
        self.waiting.tries += 1;
        // The first meeting can be a mere tie, in which both runs gave way.
        if self.waiting.tries == 2 {
            let (plugin, node) = (self.context.name(), &self.container.node);
            tracing::info!("{plugin}: {node}: waiting for another run of gather");
        }
        self.orders.extend(self.waiting.orders.drain(..));
        let pause = tokio::time::sleep(backoff(self.waiting.tries + 1));
        self.context.stop.run_until_cancelled(pause).await;
    }

    /// Ends at least one command, uses up one attempt, or finds the GPUs taken. An error is that of all that remain.
    async fn attempt(&mut self) -> Result<(), Failure> {
        let context = self.context.clone();
        context.run.cluster.check_upgrades()?;
        self.withdraw_what_could_harm().await;
        if self.orders.is_empty() {
            return Ok(());
        }
        let runner = Runner::new(&self.container.node)?;
        let mut steps: Vec<Step> = self.orders.iter().map(|order| order.step.clone()).collect();
        steps.truncate(runner.capacity(&steps));
        let start = context
            .run
            .cluster
            .start_batch(&self.container, &runner, &steps);
        match context.unless_stopped(start).await {
            Ok(Some(session)) => self.run_session(session, &steps, &runner.folder()).await,
            Ok(None) => self.run_without_shell().await,
            Err(failure) if failure.kind == Kind::Absent => {
                Err(Kind::Unreachable.because(format!("the container is gone: {failure}")))
            }
            Err(failure) if matches!(failure.kind, Kind::Unreachable | Kind::TimedOut) => {
                self.retry_or_fail(failure).await
            }
            Err(failure) => Err(failure),
        }
    }

    async fn withdraw_what_could_harm(&mut self) {
        if !self.has(|step| step.touches_gpu) {
            return;
        }
        let check = hold::check(&self.context, &self.container.node);
        let Err(reason) = self.context.unless_stopped(check).await else {
            return;
        };
        for order in self.withdraw(|step| step.touches_gpu) {
            order.task.finish(Err(reason.clone())).await;
        }
    }

    /// `steps` are those of the first orders. The others wait for the next exec.
    async fn run_session(
        &mut self,
        mut session: Session,
        steps: &[Step],
        folder: &str,
    ) -> Result<(), Failure> {
        let context = self.context.clone();
        let has_folder = steps.iter().any(Step::has_folder);
        let for_later = self.orders.len() - steps.len();
        self.record_start(steps.len(), has_folder.then_some(folder));
        session.go().await;
        let followed = self.follow(&mut session).await;
        let removed = match followed {
            Ok(removed) => removed,
            Err(_) => session.stop(STOP_PATIENCE).await,
        };
        drop(session);
        match (has_folder, removed) {
            (true, true) => context.run.bundle.record_scratch_removed(folder),
            (true, false) => scratch::remove(&context.run, &self.container, folder).await,
            (false, _) => {}
        }
        match followed {
            Err(failure) if failure.kind == Kind::Interrupted => Err(failure),
            _ if self.orders.len() <= for_later => Ok(()),
            Ok(_) => Err(Kind::Failed.because("the runner ended early")),
            Err(failure) => self.retry_or_fail(failure).await,
        }
    }

    /// Gives whether the runner removed its folder.
    async fn follow(&mut self, session: &mut Session) -> Result<bool, Failure> {
        loop {
            match self.context.unless_stopped(session.next()).await? {
                Event::Output(bytes) => {
                    if let Some(order) = self.orders.front_mut() {
                        order.task.sink.write_all(&bytes)?;
                    }
                }
                Event::Ended(end) => {
                    for process in &end.survivors {
                        self.context
                            .run
                            .bundle
                            .record_survivor(&self.container.node, process);
                    }
                    let Some(order) = self.orders.pop_front() else {
                        continue;
                    };
                    if end.ending == Ending::Occupied && self.waiting.has_patience() {
                        self.waiting.orders.push(order);
                    } else {
                        let outcome = ending::outcome(&order.step, order.is_copy, end);
                        order.task.finish(outcome).await;
                    }
                }
                Event::Done { folder_removed } => return Ok(folder_removed),
            }
        }
    }

    /// The failure is that of the first command. The others get their own chance.
    async fn retry_or_fail(&mut self, failure: Failure) -> Result<(), Failure> {
        let Some(mut order) = self.orders.pop_front() else {
            return Ok(());
        };
        order.attempts_made += 1;
        let passing = matches!(
            failure.kind,
            Kind::CutShort | Kind::Unreachable | Kind::TimedOut
        );
        if !passing || order.attempts_made == ATTEMPTS {
            order.task.finish(Err(failure)).await;
            return Ok(());
        }
        order.task.sink.restart();
        let pause = tokio::time::sleep(backoff(order.attempts_made));
        self.orders.push_front(order);
        self.context.stop.run_until_cancelled(pause).await;
        Ok(())
    }

    async fn run_without_shell(&mut self) -> Result<(), Failure> {
        self.record_start(self.orders.len(), None);
        while let Some(mut order) = self.orders.pop_front() {
            let cluster = &self.context.run.cluster;
            let exec = cluster.exec_plain(&self.container, &order.step, &mut order.task.sink);
            let mut outcome = match self.context.unless_stopped(exec).await {
                // The runtime's reason for this status is not among the diagnostics.
                Ok(plain) if plain.exit_code == 127 && plain.diagnostics.is_empty() => {
                    Outcome::from(Err(Kind::Absent.because("the program is not installed")))
                }
                Ok(plain) => {
                    let end = StepEnd {
                        ending: Ending::Exited(plain.exit_code),
                        diagnostics: plain.diagnostics,
                        survivors: Vec::new(),
                    };
                    ending::outcome(&order.step, order.is_copy, end)
                }
                Err(failure) => Outcome::from(Err(failure)),
            };
            let unproven = "the container has no shell, so nothing proves the output whole";
            outcome.result = outcome.result.and(Err(Kind::Unproven.because(unproven)));
            order.task.finish(outcome).await;
        }
        Ok(())
    }

    fn record_start(&self, count: usize, folder: Option<&str>) {
        let (bundle, place) = (&self.context.run.bundle, &self.container);
        for order in self.orders.iter().take(count) {
            bundle.record_start(order.task.key.clone(), Some(place.node.clone()));
        }
        if let Some(folder) = folder {
            bundle.record_scratch(Scratch {
                plugin: self.context.name().to_owned(),
                node: place.node.clone(),
                namespace: place.namespace.clone(),
                pod: place.pod.clone(),
                container: place.container.clone(),
                path: folder.to_owned(),
            });
        }
    }
}
