//! Turns the sampled allocations into a pprof profile.

use std::io;
use std::time::Duration;

use super::samples::{PERIOD_BYTES, Samples};
use crate::format::Builder;

/// Frames inside the allocator and this profiler are dropped, so that a stack starts at the caller.
const ALLOCATOR_FRAMES: [&str; 6] = [
    "backtrace::",
    "gather_profile::",
    "__rust",
    "alloc::alloc",
    "alloc::raw_vec",
    "std::thread::local",
];

/// Call this only inside `unsampled`, because it allocates while it holds the lock on the samples.
pub(crate) fn profile() -> io::Result<Vec<u8>> {
    let all = Samples::with(|samples| samples.totals_by_stack());
    let measures = [
        ("alloc_objects", "count"),
        ("alloc_space", "bytes"),
        ("inuse_objects", "count"),
        ("inuse_space", "bytes"),
    ];
    let period = (PERIOD_BYTES as i64, ("space", "bytes"));
    let mut profile = Builder::new(&measures, period, Duration::ZERO);
    for (stack, totals) in all {
        let stack = profile.resolve(stack.into_iter());
        let is_allocator = |name: &&String| ALLOCATOR_FRAMES.iter().any(|part| name.contains(part));
        let caller = stack.iter().take_while(is_allocator).count();
        profile.add(&stack[caller..], [totals.allocated, totals.in_use].concat());
    }
    profile.finish()
}
