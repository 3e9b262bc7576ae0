//! Runs sandboxed plugins and serves their calls.
//!
//! A guest is synchronous and has a thread and a store to itself. `capability` checks each of its
//! calls against its manifest; `work` then does the job on the async runtime.

mod analysis;
mod budget;
mod cache;
mod capability;
mod choice;
mod context;
mod guest;
mod journal;
mod plugin;
mod progress;
mod replay;
mod run;
mod sandbox;
mod wasi;
mod work;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use analysis::*;
pub use choice::{Choice, ChoiceError, Chosen};
pub use plugin::Plugin;
pub use progress::{Progress, time_to_go};
pub use replay::Replay;
pub use run::{Assignment, Mode, Options, collect};
pub use work::busy::BusyNodes;

/// The message of a job that a real run would have done.
pub const DRY_RUN: &str = "left out by --dry-run";

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
