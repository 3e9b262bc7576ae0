//! Gate 7: how long to wait for another run of `gather` that uses a node's GPUs.
//!
//! Two runs share no memory, so the lock between them is on the node (`take_turn` in `runner.sh`).
//! A command that finds it taken ends as [`Ending::Occupied`](crate::Ending::Occupied).

use std::time::{Duration, Instant};

use crate::backoff;

/// Long enough for the other run's bug report to hang and be made again in safe mode.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

/// One batch's wait for the other run.
#[derive(Default)]
pub struct OtherRunWait {
    since: Option<Instant>,
    collisions: u32,
}

impl OtherRunWait {
    /// Whether a command that found the lock taken is tried again. The first call starts the clock.
    pub fn may_retry(&mut self) -> bool {
        self.since.get_or_insert_with(Instant::now).elapsed() < LONGEST_WAIT
    }

    /// Counts a collision, and returns how long to pause before the next attempt.
    ///
    /// `announce` is called at the second collision. The first can be a tie, in which both runs
    /// backed off and neither has to wait.
    pub fn next_pause(&mut self, announce: impl FnOnce()) -> Duration {
        self.collisions += 1;
        if self.collisions == 2 {
            announce();
        }
        backoff(self.collisions + 1)
    }
}
