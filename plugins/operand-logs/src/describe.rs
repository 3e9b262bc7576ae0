//! `kubectl describe` of pods and DaemonSets, from one list of events instead of one per object.

use std::collections::BTreeSet;

use gather_describe::{DaemonSetPods, Events};
use gather_kube::{Json, object};
use gather_sdk::{File, Query, Result, Value, report};

use crate::labels::are_gpu_related;

pub(crate) fn pods_and_daemon_sets(
    pods: &Query,
    operands: &BTreeSet<String>,
    daemon_sets: &Query,
) -> Result {
    let (pods, daemon_sets) = (pods.fetch(), daemon_sets.fetch());
    let events = Query::new("events").in_target().fetch();
    let (pods_job, daemon_sets_job, events_job) = (pods.job(), daemon_sets.job(), events.job());
    let events: Option<Events> = events.objects().ok().map(Iterator::collect);

    let mut owned = DaemonSetPods::default();
    for pod in pods.objects().into_iter().flatten() {
        owned.add(&pod);
        if operands.contains(object::name(&pod)) {
            let text = gather_describe::pod(&pod, events.as_ref(), report::now());
            let path = format!("gpu_operand_pod_{}.descr", object::name(&pod));
            let file = File::create(&path).about_pod(object::name(&pod));
            file.fill(text, &[&pods_job, &events_job]);
        }
    }

    for daemon_set in daemon_sets.objects()?.filter(is_gpu_related) {
        let counts = owned.counts(&daemon_set);
        let text = gather_describe::daemon_set(&daemon_set, counts, events.as_ref(), report::now());
        let path = format!("gpu_operand_ds_{}.descr", object::name(&daemon_set));
        File::save(&path, text, &[&daemon_sets_job, &pods_job, &events_job]);
    }
    Ok(())
}

fn is_gpu_related(daemon_set: &Value) -> bool {
    are_gpu_related(daemon_set["metadata"]["labels"].pairs())
}
