//! The logs of a pod's containers, one after the other in a file.

use crate::{Container, File, Log, Pod, changed_pods};

/// Writes `STEM.log` and `STEM.previous.log`, even if they stay empty.
/// `log_of` is given the name of each container.
pub fn save_both(stem: &str, containers: &[Container], log_of: impl Fn(&str) -> Log) {
    save_both_with(File::create, stem, containers, log_of);
}

/// Like [`save_both`], with `open` to make each file from its path, as [`File::again`] does.
pub fn save_both_with(
    open: impl Fn(&str) -> File,
    stem: &str,
    containers: &[Container],
    log_of: impl Fn(&str) -> Log,
) {
    save_current(open(&format!("{stem}.log")), containers, &log_of);
    save_previous(open(&format!("{stem}.previous.log")), containers, &log_of);
}

/// Writes `FOLDER/POD.log` and `FOLDER/POD.previous.log` with prefixed lines, for a pod that
/// [`companion_pods`](crate::companion_pods) gave. A log that no container has gets no file.
pub fn save_of_companion(companion: &str, pod: &Pod, folder: &str) {
    save_existing(File::create, companion, pod, folder);
}

/// Waits for the end of the run, and then does [`save_of_companion`] again for each `wanted` pod in
/// which a container has started or ended meanwhile.
pub fn update_of_companion(companion: &str, folder: &str, wanted: impl Fn(&Pod) -> bool) {
    let changed = changed_pods(Some(companion)).unwrap_or_default();
    for pod in changed.iter().filter(|pod| wanted(pod)) {
        save_existing(File::again, companion, pod, folder);
    }
}

fn save_existing(open: fn(&str) -> File, companion: &str, pod: &Pod, folder: &str) {
    let file = |ending: &str| open(&format!("{folder}/{}.{ending}", pod.name));
    let log_of = |name: &str| Log::of(&pod.name, name).of_companion(companion).prefixed();
    if pod.containers.iter().any(|c| c.has_log) {
        save_current(file("log"), &pod.containers, log_of);
    }
    if pod.containers.iter().any(|c| c.has_previous_log) {
        save_previous(file("previous.log"), &pod.containers, log_of);
    }
}

fn save_current(file: File, containers: &[Container], log_of: impl Fn(&str) -> Log) {
    let started = containers.iter().filter(|c| c.has_log);
    save(file, started.map(|c| log_of(&c.name)));
}

fn save_previous(file: File, containers: &[Container], log_of: impl Fn(&str) -> Log) {
    let restarted = containers.iter().filter(|c| c.has_previous_log);
    save(file, restarted.map(|c| log_of(&c.name).previous()));
}

/// Each log is a job of its own, so that one that fails costs no other.
fn save(file: File, logs: impl Iterator<Item = Log>) {
    for log in logs {
        log.save_to(file.section());
    }
    file.close();
}
