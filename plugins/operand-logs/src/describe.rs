//! `kubectl describe` of pods and DaemonSets, from one list of events instead of one per object.

use std::collections::BTreeSet;

use gather_describe::{DaemonSetPods, Events};
use gather_kube::{Json, object};
use gather_sdk::{File, Query, Result, Value, report};

use crate::labels::is_gpu_related;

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

    let mut names = BTreeSet::new();
    for daemon_set in daemon_sets.objects()?.filter(is_wanted) {
        let counts = owned.counts(&daemon_set);
        let text = gather_describe::daemon_set(&daemon_set, counts, events.as_ref(), report::now());
        // A cloud's device plugin can have the same name as the operator's.
        let name = object::name(&daemon_set);
        let path = match names.insert(name.to_owned()) {
            true => format!("gpu_operand_ds_{name}.descr"),
            false => format!(
                "gpu_operand_ds_{}_{name}.descr",
                object::namespace(&daemon_set)
            ),
        };
        File::save(&path, text, &[&daemon_sets_job, &pods_job, &events_job]);
    }
    Ok(())
}

fn is_wanted(daemon_set: &Value) -> bool {
    let labels = ["metadata.labels", "spec.template.metadata.labels"];
    let labels = labels.map(|path| daemon_set.at(path).pairs());
    is_gpu_related(object::namespace(daemon_set), labels.into_iter().flatten())
}
