//! The heap profile, which is a random sample of allocations with their stacks.
//!
//! jemalloc has a heap profiler, but it would tie the binary to the page size and the C library of
//! the build machine, and its profiler does not work on macOS.

mod allocator;
mod report;
mod samples;

pub use allocator::SamplingAllocator;
pub(crate) use allocator::{start, unsampled};
pub(crate) use report::profile;
