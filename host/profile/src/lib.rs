//! CPU and heap profiles of this process, served where and as `go tool pprof` expects them.
//!
//! Until a [`Server`] is started there is no thread, timer or signal handler, and the allocator
//! only reads one flag.

mod address;
mod cpu;
mod format;
mod heap;
mod server;

pub use address::BindAddress;
pub use heap::SamplingAllocator;
pub use server::{ListenError, Server};

use std::sync::{Mutex, MutexGuard, PoisonError};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
