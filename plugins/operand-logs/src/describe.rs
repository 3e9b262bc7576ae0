//! `kubectl describe` of pods and DaemonSets, from one list of events instead of one per object.

use std::collections::BTreeSet;

use gather_describe::{DaemonSetPods, Events};
use gather_sdk::{File, Query, Result, Value, report};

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
        if operands.contains(name_of(&pod)) {
            let text = gather_describe::pod(&pod, events.as_ref(), report::now());
            let path = format!("gpu_operand_pod_{}.descr", name_of(&pod));
            let file = File::create(&path).about_pod(name_of(&pod));
            file.fill(text, &[&pods_job, &events_job]);
        }
    }

    for daemon_set in daemon_sets.objects()?.filter(is_of_interest) {
        let counts = owned.counts(&daemon_set);
        let text = gather_describe::daemon_set(&daemon_set, counts, events.as_ref(), report::now());
        let path = format!("gpu_operand_ds_{}.descr", name_of(&daemon_set));
        File::save(&path, text, &[&daemon_sets_job, &pods_job, &events_job]);
    }
    Ok(())
}

fn is_of_interest(object: &Value) -> bool {
    let labels = object["metadata"]["labels"]
        .as_object()
        .into_iter()
        .flatten();
    crate::is_of_interest(labels.flat_map(|(key, value)| [key, value.as_str().unwrap_or("")]))
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}
