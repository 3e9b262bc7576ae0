use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::lock;

/// A run that has stalled has no end in sight.
const LONGEST_ESTIMATE: Duration = Duration::from_secs(24 * 3600);

/// How far one plugin is, for a display to read.
#[derive(Default)]
pub struct Progress {
    pub(crate) started: AtomicU64,
    pub(crate) ended: AtomicU64,
    /// What the jobs that have ended wrote.
    pub(crate) bytes: AtomicU64,
    pub(crate) problems: AtomicU64,
    pub(crate) done: AtomicBool,
    pub(crate) status: Mutex<String>,
}

impl Progress {
    /// The jobs that have ended, and all that were started.
    pub fn jobs(&self) -> (u64, u64) {
        (self.ended.load(Relaxed), self.started.load(Relaxed))
    }

    /// What the other jobs will write, if they are like those that have ended. `None` while too
    /// few have: the first are lists, which say nothing of the rest.
    pub fn bytes_to_come(&self) -> Option<u64> {
        let (ended, started) = self.jobs();
        let each = (ended > started / 50).then(|| self.bytes.load(Relaxed) / ended)?;
        Some(each * started.saturating_sub(ended))
    }

    pub fn problems(&self) -> u64 {
        self.problems.load(Relaxed)
    }

    pub fn is_done(&self) -> bool {
        self.done.load(Relaxed)
    }

    /// The plugin's own words, which may hold anything.
    pub fn status(&self) -> String {
        lock(&self.status).clone()
    }
}

/// From each plugin's jobs that are left and jobs per second. They share the cluster, so one that
/// stands still behind the others gets their speed when they end.
pub fn time_to_go(paces: &[(u64, f64)]) -> Option<Duration> {
    let left: u64 = paces.iter().map(|pace| pace.0).sum();
    let speed: f64 = paces.iter().map(|pace| pace.1).sum();
    let time = Duration::try_from_secs_f64(left as f64 / speed).ok()?;
    (time < LONGEST_ESTIMATE).then_some(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugin_that_waits_for_the_others_does_not_inflate_the_estimate() {
        let estimate = time_to_go(&[(6000, 0.0001), (6000, 20.0)]);
        assert_eq!(estimate.map(|time| time.as_secs()), Some(599));
    }

    #[test]
    fn a_stalled_run_has_no_estimate() {
        assert_eq!(time_to_go(&[(6000, 0.0)]), None);
        assert_eq!(time_to_go(&[(6000, 0.0001)]), None);
        assert_eq!(time_to_go(&[]), None);
    }
}
