//! Wraps the system allocator, and samples allocations while profiling is on.

// Implementing `GlobalAlloc` requires unsafe code.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::{mem, ptr};

use super::samples::Samples;

const MAX_DEPTH: usize = 64;
const BUCKETS: usize = 1 << 15;

static IS_ON: AtomicBool = AtomicBool::new(false);
/// Counts the live samples per address hash. Freeing takes the lock only if its count is not zero.
static LIVE_IN_BUCKET: [AtomicU32; BUCKETS] = [const { AtomicU32::new(0) }; BUCKETS];

thread_local! {
    /// This is set while the profiler itself allocates.
    static IS_UNSAMPLED: Cell<bool> = const { Cell::new(false) };
    /// The bytes left until the next sample. 0 means that a new distance must be drawn.
    static BYTES_LEFT: Cell<usize> = const { Cell::new(0) };
}

/// Install this as the `#[global_allocator]`, or the heap profile stays empty.
pub struct SamplingAllocator;

pub(crate) fn start() {
    IS_ON.store(true, Relaxed);
}

/// Runs `action` without sampling. Its frees are not tracked either, so a sampled block that it
/// frees stays in the profile as in use.
pub(crate) fn unsampled<T>(action: impl FnOnce() -> T) -> T {
    let before = IS_UNSAMPLED.replace(true);
    let result = action();
    IS_UNSAMPLED.set(before);
    result
}

// SAFETY: every call is passed on to `System` unchanged. The bookkeeping beside it does not
// unwind, and what it allocates itself is passed straight through.
unsafe impl GlobalAlloc for SamplingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` asks for.
        allocated(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        allocated(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        about_to_free(block);
        // SAFETY: as above.
        allocated(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        about_to_free(block);
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn allocated(block: *mut u8, size: usize) -> *mut u8 {
    if IS_ON.load(Relaxed) && !block.is_null() {
        count(block.addr(), size);
    }
    block
}

/// Call this before freeing, because afterwards another thread may get the same address.
#[inline]
fn about_to_free(block: *mut u8) {
    if IS_ON.load(Relaxed) {
        forget(block.addr());
    }
}

#[cold]
fn count(address: usize, size: usize) {
    if IS_UNSAMPLED.get() {
        return;
    }
    if BYTES_LEFT.get() == 0 {
        BYTES_LEFT.set(unsampled(|| Samples::with(Samples::next_distance)));
    }
    BYTES_LEFT.set(BYTES_LEFT.get().saturating_sub(size));
    if BYTES_LEFT.get() == 0 {
        unsampled(|| {
            let stack = stack();
            Samples::with(|samples| samples.add(address, size, stack));
        });
        bucket(address).fetch_add(1, Relaxed);
    }
}

#[cold]
fn forget(address: usize) {
    let may_be_sampled = bucket(address).load(Relaxed) > 0 && !IS_UNSAMPLED.get();
    if may_be_sampled && unsampled(|| Samples::with(|samples| samples.remove(address))) {
        bucket(address).fetch_sub(1, Relaxed);
    }
}

fn bucket(address: usize) -> &'static AtomicU32 {
    // Blocks are aligned to 16 bytes, and large ones to pages.
    &LIVE_IN_BUCKET[(address >> 4 ^ address >> 19) % BUCKETS]
}

fn stack() -> Vec<usize> {
    let mut stack = Vec::with_capacity(MAX_DEPTH);
    // SAFETY: both sets are initialised before they are read, and the thread's mask is put back.
    // The system's unwinder may be used by several threads, but not entered twice by one, as the
    // CPU profiler's signal would.
    unsafe {
        let (mut blocked, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigemptyset(&raw mut blocked);
        libc::sigaddset(&raw mut blocked, libc::SIGPROF);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const blocked, &raw mut before);
        backtrace::trace_unsynchronized(|frame| {
            stack.push(frame.ip().addr());
            stack.len() < MAX_DEPTH
        });
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, ptr::null_mut());
    }
    stack
}
