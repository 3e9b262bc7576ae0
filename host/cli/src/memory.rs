//! Keeps glibc from holding on to memory that has been freed. Other C libraries need no help.

#[global_allocator]
static ALLOCATOR: gather_profile::SamplingAllocator = gather_profile::SamplingAllocator;

/// Call this before any thread is started.
pub(crate) fn tune_allocator() {
    // By default each plugin's thread gets its own arena, which never shrinks. A fixed mmap
    // threshold keeps large blocks out of the arenas; glibc would otherwise keep raising it.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: these set numbers in the allocator, and no other thread exists yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
    }
}

/// Returns freed memory to the system. Call this between two phases of a run, so that their peaks
/// do not add up.
pub(crate) fn release_free_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: it takes the allocator's own locks, and releases only pages that are free.
    unsafe {
        libc::malloc_trim(0);
    }
}
