//! The CPU profile. It samples the running thread's stack 100 times per second of CPU time.

use std::io;

use pprof::{ProfilerGuard, ProfilerGuardBuilder};

use crate::format::{Builder, Measure};

const SAMPLES_PER_SECOND: i32 = 100;
const PERIOD_NANOS: i64 = 1_000_000_000 / SAMPLES_PER_SECOND as i64;
const TIME: Measure = ("cpu", "nanoseconds");
/// A stack cannot safely be walked from inside these libraries.
const UNSAFE_TO_UNWIND: [&str; 3] = ["libgcc", "libunwind", "vdso"];
const HANDLER: &str = "perf_signal_handler";

pub(crate) struct Recording(ProfilerGuard<'static>);

impl Recording {
    /// Fails if another recording is in progress.
    pub(crate) fn start() -> io::Result<Self> {
        let builder = ProfilerGuardBuilder::default().frequency(SAMPLES_PER_SECOND);
        match builder.blocklist(&UNSAFE_TO_UNWIND).build() {
            Ok(guard) => Ok(Self(guard)),
            Err(pprof::Error::Running) => Err(io::Error::other("one is being taken already")),
            Err(other) => Err(io::Error::other(other)),
        }
    }

    pub(crate) fn finish(self) -> io::Result<Vec<u8>> {
        let report = self.0.report().build_unresolved();
        drop(self);
        let report = report.map_err(io::Error::other)?;
        let (measures, took) = ([("samples", "count"), TIME], report.timing.duration);
        let mut profile = Builder::new(&measures, (PERIOD_NANOS, TIME), took);
        for (sample, count) in report.data {
            let stack = profile.resolve(sample.frames.iter().map(|frame| frame.ip() as usize));
            // Skip the signal handler and the signal trampoline that follows it.
            let handler = stack.iter().position(|name| name.contains(HANDLER));
            let interrupted = stack.get(handler.map_or(0, |at| at + 2)..);
            let count = count as i64;
            profile.add(
                interrupted.unwrap_or(&[]),
                vec![count, count * PERIOD_NANOS],
            );
        }
        profile.finish()
    }
}
