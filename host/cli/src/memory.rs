//! Keeps glibc from holding on to memory that has been freed. Other C libraries need no help.

#[global_allocator]
static ALLOCATOR: gather_profile::SamplingAllocator = gather_profile::SamplingAllocator;

/// Must come before any thread is started.
pub(crate) fn tune_allocator() {
    // By default each plugin's thread gets a heap of its own, which stays as large as it ever was.
    // Setting the threshold stops glibc from raising it until large blocks stay on those heaps too.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: these set numbers in the allocator, and no other thread exists yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
    }
}

/// For the moment between two phases of a run, so that their peaks do not add up.
pub(crate) fn release_free_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: it takes the allocator's own locks, and releases only pages that are free.
    unsafe {
        libc::malloc_trim(0);
    }
}
