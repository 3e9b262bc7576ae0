//! Serves CPU and heap profiles of this process over HTTP, for `go tool pprof`.
//!
//! Until a [`Server`] is started there is no thread, timer or signal handler, and the allocator
//! only reads one flag.
//!
//! The `pprof` crate samples the CPU. It has no heap profiler and no server, so those are here.

mod address;
mod cpu;
mod format;
mod heap;
mod server;

pub use address::BindAddress;
pub use heap::SamplingAllocator;
pub use server::{ListenError, Server};
