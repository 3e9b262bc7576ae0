//! Fetches a log, again if it was cut or could not be proven whole.

use gather_cluster::{Cluster, Failure, Kind, LogRequest, backoff};

use crate::work::job::Task;
use crate::work::sink::Sink;

const ATTEMPTS: u32 = 3;

/// Thousands of these wait for their slots at once, so until then all that is large is boxed.
pub(crate) async fn save(job: Box<(Task, LogRequest)>) {
    let (context, node) = (&job.0.context, &job.1.container.node);
    let node = context.run.cluster.node(node);
    let waiting = Box::pin(context.run.cluster.log_slot(&node));
    match context.stop.run_until_cancelled(waiting).await {
        Some(_slot) => Box::pin(save_now(job.0, job.1)).await,
        None => {
            let stopped = Err(context.interruption());
            Box::pin(job.0.finish(stopped)).await;
        }
    }
}

async fn save_now(mut task: Task, request: LogRequest) {
    let context = task.context.clone();
    let fetched = context.unless_stopped(fetch(&context.run.cluster, &request, &mut task.sink));
    let result = fetched.await;
    task.finish(result).await;
}

async fn fetch(cluster: &Cluster, request: &LogRequest, sink: &mut Sink) -> Result<(), Failure> {
    let node = cluster.node(&request.container.node);
    let mut attempts_made = 0;
    loop {
        let Err(failure) = cluster.fetch_log(request, sink).await else {
            return Ok(());
        };
        attempts_made += 1;
        let worth_another = matches!(
            failure.kind,
            Kind::CutShort | Kind::Unproven | Kind::TimedOut
        );
        if !worth_another || attempts_made == ATTEMPTS || cluster.has_given_up_on_logs(&node) {
            return Err(failure);
        }
        sink.restart();
        tokio::time::sleep(backoff(attempts_made)).await;
    }
}
