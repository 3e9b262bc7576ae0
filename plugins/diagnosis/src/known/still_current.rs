//! Decides whether a match is still current or already over. This matters because the logs of a
//! healthy cluster are full of errors from its start.

use gather_kube::time::MINUTE;

use super::boots;
use crate::catalogue::{RULES, Rule, Source};
use crate::fault::Subject;
use crate::input::{Cluster, Kind, Phase, Pod, time};
use crate::layer::{Layer, is_init_container};
use crate::scan::{Hit, Marker, Scan};

pub(super) fn of_hit(
    cluster: &Cluster,
    scan: &Scan,
    index: usize,
    hit: &Hit,
    subject: Subject,
) -> bool {
    let (rule, file) = (&RULES[index], &cluster.files.0[hit.file]);
    if scan.resolved_at(index, hit.file, &hit.container) > Some(hit.last) {
        return false;
    }
    let healthy = cluster.is_healthy(&file.node) == Some(true);
    match (file.kind, subject) {
        (Kind::Log, Subject::Pod(pod)) => {
            let pod = &cluster.pods[pod];
            let log = pod.log.as_ref().and_then(|path| cluster.files.index(path));
            let resolves = |log| scan.resolved_at(index, log, &hit.container).is_some();
            let resolved_since = file.previous && log.is_some_and(resolves);
            let init_finished = log.is_some_and(|log| init_has_finished(scan, log, &hit.container));
            !resolved_since && !init_finished && of_log(cluster, rule, pod, hit, file.previous)
        }
        (Kind::PodDescription | Kind::DaemonSetDescription, _) => {
            of_message(cluster, subject, &hit.text)
        }
        (Kind::Dmesg | Kind::BugReport, _) if rule.within.contains(&Source::Kernel) => {
            let stays = rule.lasting || rule.layer == Layer::Hardware;
            let reloaded = healthy && !stays && boots::module_loaded_after(scan, hit);
            !reloaded && boots::is_of_this_boot(cluster, scan, hit, &|line| rule.matches(line))
        }
        (Kind::Journal, _) => rule.lasting || cannot_start_pods(cluster, &file.node),
        (Kind::RotatedLogs, _) => false,
        _ => true,
    }
}

/// A journal goes back days, and reports containers that failed to start. Its errors are current
/// while some container still cannot start, or if the bundle does not say.
fn cannot_start_pods(cluster: &Cluster, name: &str) -> bool {
    let (Some(node), Some(_)) = (cluster.nodes.get(name), cluster.is_healthy(name)) else {
        return true;
    };
    let refused = |reason: &str| reason == "StartError" || reason.ends_with("ContainerError");
    let is_stuck = |pod: &Pod| {
        let mut runs = pod.containers.iter().flat_map(|it| [&it.now, &it.last]);
        pod.is_healthy() == Some(false) && (!has_sandbox(pod) || runs.any(|it| refused(&it.reason)))
    };
    let mut workloads = cluster.workloads.iter();
    node.not_ready.is_some()
        || node.pods.iter().any(|&pod| is_stuck(&cluster.pods[pod]))
        || workloads.any(|it| it.node == name && cluster.is_stuck_on_node(it))
}

fn has_sandbox(pod: &Pod) -> bool {
    pod.containers.iter().any(|it| {
        it.cannot_pull() || it.now.phase == Phase::Running || it.now.reason.contains("Crash")
    })
}

/// Output from a main container shows that the init containers have finished, even if the bundle
/// has no status.
fn init_has_finished(scan: &Scan, log: usize, container: &str) -> bool {
    let is_main = |hit: &Hit| !hit.container.is_empty() && !is_init_container(&hit.container);
    is_init_container(container) && scan.in_file(log, Marker::Output).any(is_main)
}

fn of_log(cluster: &Cluster, rule: &Rule, pod: &Pod, hit: &Hit, previous: bool) -> bool {
    // The operator retries within seconds, so an error that still holds is a recent one.
    let operator_is_running =
        pod.operand.layer == Layer::Operator && !previous && pod.ready != Some(false);
    let stale =
        operator_is_running && cluster.age(time::of_log_line(&hit.text)) > Some(10 * MINUTE);
    if pod.finished() || stale {
        return false;
    }
    let ready = match pod.container(&hit.container) {
        Some(it) if it.is_done() || it.now.reason == "PodInitializing" => return false,
        Some(it) if cluster.is_flapping(it) => return previous || rule.lasting,
        // On OpenShift the driver is built by a second container, which stays up when it fails.
        Some(it) if pod.operand.layer == Layer::Driver && !previous => {
            it.ready && pod.ready == Some(true)
        }
        Some(it) => it.ready,
        None if is_init_container(&hit.container) => {
            return pod.containers.last().is_none_or(|it| it.init) && pod.ready != Some(true);
        }
        None => pod.ready == Some(true),
    };
    !ready || (!previous && of_ready_container(cluster, rule, pod))
}

/// The operator and the MIG manager stay ready when they fail, so their failures are confirmed by a
/// condition and a node label.
fn of_ready_container(cluster: &Cluster, rule: &Rule, pod: &Pod) -> bool {
    let node = cluster.nodes.get(&pod.node);
    let mig_state = node.map_or("", |node| node.label_text("nvidia.com/mig.config.state"));
    match pod.operand.name {
        "MIG manager" if !mig_state.is_empty() => mig_state != "success",
        "operator" => rule.lasting || cluster.resources.iter().any(|it| it.failure().is_some()),
        _ => rule.lasting,
    }
}

/// `text` is an event's reason and message, or a line of a status.
pub(super) fn of_message(cluster: &Cluster, subject: Subject, text: &str) -> bool {
    match subject {
        Subject::Pod(pod) => of_pod_message(cluster, &cluster.pods[pod], text),
        Subject::DaemonSet(index) => {
            let daemon_set = &cluster.daemon_sets[index];
            // A DaemonSet that cannot create its first pod may have no counts at all.
            daemon_set.current < daemon_set.desired || daemon_set.desired == 0
        }
        _ => true,
    }
}

/// Events stay after their problem is solved, so each counts only while the pod is at that step.
fn of_pod_message(cluster: &Cluster, pod: &Pod, text: &str) -> bool {
    if pod.is_healthy() == Some(true) {
        return pod.containers.iter().any(|it| cluster.is_flapping(it))
            && text.contains("OOMKilled");
    }
    let pulling = pod.containers.iter().any(|it| it.cannot_pull());
    let started = has_sandbox(pod);
    let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
    if mentions(&["FailedScheduling", "SandBox", "FailedMount", "NetworkNot"]) {
        return !started;
    }
    if mentions(&["to pull", "ErrImage", "ImagePull", "pulling image"]) {
        return pulling || !started;
    }
    true
}
