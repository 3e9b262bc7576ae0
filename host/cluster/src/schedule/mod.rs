//! Decides when a job may start.
//!
//! Every log, port-forward and batch of commands calls [`Scheduler::admit`], and holds the
//! [`Permit`] until it ends. `admit` passes these gates in order:
//!
//! 1. **Busy nodes.** An intrusive command on a node with running GPU pods waits until fewer such
//!    commands run than `--busy-nodes` allows.
//! 2. **The node's GPUs.** A GPU command or an intrusive command waits until no other job of this
//!    run uses them.
//! 3. **The node's slots.** Every job waits for one of its node's slots for its kind of work.
//! 4. **The shared pool.** Every job waits for one of the run's slots for its kind of work.
//!
//! The order keeps a waiting job from blocking others. A job that waits for a slow node holds no
//! shared slot. Gate 2 reserves nothing: the job takes the GPUs only after gate 4, and returns to
//! gate 2 if another job was faster. Each kind of work has its own slots, so long jobs never hold
//! those of short ones. At gates 4 and 6 sick nodes overtake healthy ones, so that a run that is
//! cut short has what matters most.
//!
//! An admitted job may need several attempts, and each attempt passes the remaining gates:
//!
//! 5. **The state of the GPUs** ([`Scheduler::check_gpus`]). A GPU command is skipped during a
//!    driver or MIG change, and after a process has survived SIGKILL.
//! 6. **Starts.** Only a few exec and port-forward streams are being opened at once. While an
//!    intrusive command starts, ordinary jobs wait here and at gate 4. One that already holds its
//!    node's GPUs goes on, since it would otherwise delay that node's intrusive command.
//! 7. **Another run** ([`OtherRunWait`]). A GPU command or an intrusive command is tried again
//!    while another run of `gather` uses the node's GPUs.
//!
//! Two things can still refuse an attempt, though neither makes it wait: the circuit breakers in
//! `health.rs`, and the checks that `runner.sh` makes inside the container. `limits.rs` sizes the
//! shared pools. Lists and gets pass no gate, and only share the limit that it gives them.

mod busy;
mod gpu_check;
mod other_run;
mod pool;
mod scheduler;
mod starts;
#[cfg(test)]
mod tests;

pub use busy::{BusyNodes, BusyPolicy, BusyTurn};
pub use gpu_check::skipped_after_survivor;
pub use other_run::OtherRunWait;
pub use scheduler::{Permit, Scheduler, Work};
