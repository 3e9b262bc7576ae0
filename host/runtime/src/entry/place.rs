//! Chooses the way onto each node once, for all plugins.

use std::sync::Arc;

use futures::FutureExt;
use gather_cluster::gpu::ways::{self, Entrance};
use gather_cluster::{Failure, Kind, PodSummary};

use super::state::{Choice, NoWay};
use super::{debug_pods, probe};
use crate::run::Run;

const NO_POD: &str = "it runs no privileged pod of the GPU stack";
const REMEDY: &str = "--debug-pods starts a short-lived privileged pod on such a node";

/// Starts choosing unless that has begun. The work goes on even if the result is dropped.
pub(super) fn choose(run: &Arc<Run>, node: &str) -> Choice {
    let start = || {
        let (run, node) = (run.clone(), node.to_owned());
        let (tasks, runtime) = (run.places.tasks.clone(), run.runtime.clone());
        let task = tasks.spawn_on(async move { Box::pin(best(&run, &node)).await }, &runtime);
        let lost = |_| Err(Kind::Failed.because("the host failed"));
        task.map(move |it| it.unwrap_or_else(lost)).boxed().shared()
    };
    let mut choices = run.places.choices.lock();
    choices.entry(node.to_owned()).or_insert_with(start).clone()
}

/// Returns the way through this one pod, or `None` if it is on no way.
pub(super) async fn choose_in(
    run: &Arc<Run>,
    node: &str,
    pod: &str,
) -> Result<Option<Entrance>, Failure> {
    let mut pods = stack_pods_on(run, node).await?;
    pods.retain(|it| it.name == pod);
    if pods.is_empty() {
        let chosen = choose(run, node).await.ok();
        return Ok(chosen.filter(|it| it.container.pod == pod));
    }
    match first_that_works(run, &pods).await {
        Ok(entrance) => Ok(Some(entrance)),
        Err(None) => Ok(None),
        Err(Some(obstacle)) => Err(Kind::Unreachable.because(obstacle)),
    }
}

async fn best(run: &Arc<Run>, node: &str) -> Result<Entrance, Failure> {
    let pods = stack_pods_on(run, node).await?;
    let obstacle = match first_that_works(run, &pods).await {
        Ok(entrance) => return Ok(entrance),
        Err(obstacle) => obstacle,
    };
    let no_way = match debug_pods::enter(run, node, &pods).await? {
        Some(Ok(entrance)) => return Ok(entrance),
        Some(Err(no_way)) => no_way,
        None => NoWay {
            cause: obstacle.unwrap_or(NO_POD.to_owned()),
            remedy: REMEDY.to_owned(),
        },
    };
    let message = format!("{}; {}", no_way.cause, no_way.remedy);
    run.places.no_ways.lock().insert(node.to_owned(), no_way);
    Err(Kind::Unreachable.because(message))
}

async fn stack_pods_on(run: &Run, node: &str) -> Result<Vec<PodSummary>, Failure> {
    run.cluster.pods_on(&run.cluster.stack().area(), node).await
}

/// Fails with the first obstacle, if any of the pods is on a way at all.
async fn first_that_works(run: &Run, pods: &[PodSummary]) -> Result<Entrance, Option<String>> {
    let trusted = run.cluster.stack().trusted_namespace();
    let mut obstacle = None;
    for candidate in ways::entrances(&Vec::from_iter(pods), trusted) {
        let tried = match candidate {
            Ok(entrance) => probe::check(run, entrance).await,
            Err(why) => Err(why),
        };
        match tried {
            Ok(entrance) => return Ok(entrance),
            Err(why) => obstacle = obstacle.or(Some(why)),
        }
    }
    Err(obstacle)
}
