//! Counters for the progress display, and the estimate of the time left.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

/// A longer estimate means that the run has stalled, so none is shown.
const LONGEST_ESTIMATE: Duration = Duration::from_secs(24 * 3600);

/// One plugin's progress, which the display reads while the plugin runs.
#[derive(Default)]
pub struct Progress {
    pub(crate) started: AtomicU64,
    pub(crate) ended: AtomicU64,
    /// The bytes written by the jobs that have ended.
    pub(crate) bytes: AtomicU64,
    pub(crate) problems: AtomicU64,
    pub(crate) done: AtomicBool,
    pub(crate) status: Mutex<String>,
}

impl Progress {
    /// Returns how many jobs have ended, and how many were started.
    pub fn jobs(&self) -> (u64, u64) {
        (self.ended.load(Relaxed), self.started.load(Relaxed))
    }

    /// Estimates the bytes that the remaining jobs will write, from those that have ended. Returns
    /// `None` while too few have ended, because the first jobs are lists and unlike the rest.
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

    /// Returns the plugin's own status text. It is untrusted, so escape it before printing.
    pub fn status(&self) -> String {
        self.status.lock().clone()
    }
}

/// Estimates the time left from each plugin's remaining jobs and its jobs per second. The figures
/// are summed, because a plugin that waits behind the others gets their share when they end.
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
