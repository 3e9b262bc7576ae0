//! The API server's clock. The times in objects are by that clock, and this machine's may be wrong.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use http::{HeaderMap, header};
use jiff::{SignedDuration, Timestamp};

use crate::Cluster;

/// The `Date` header counts whole seconds and takes time to arrive, so less is no difference.
const LEAST_SKEW_SECONDS: i64 = 3;

#[derive(Default)]
pub(crate) struct Clock {
    skew_seconds: AtomicI64,
}

impl Clock {
    /// Sets the clock by the headers of an answer that has just arrived.
    pub(crate) fn set(&self, headers: &HeaderMap) {
        let date = headers.get(header::DATE).and_then(|it| it.to_str().ok());
        if let Some(date) = date.and_then(|date| jiff::fmt::rfc2822::parse(date).ok()) {
            let skew = date.timestamp().as_second() - Timestamp::now().as_second();
            let is_real = skew.abs() >= LEAST_SKEW_SECONDS;
            self.skew_seconds
                .store(if is_real { skew } else { 0 }, Relaxed);
        }
    }
}

impl Cluster {
    /// How far the API server's clock was ahead of this machine's at its latest answer.
    pub fn clock_skew(&self) -> SignedDuration {
        SignedDuration::from_secs(self.0.clock.skew_seconds.load(Relaxed))
    }

    /// The time by the API server's clock, from which every age must be reckoned.
    pub fn now(&self) -> Timestamp {
        let skewed = Timestamp::now().checked_add(self.clock_skew());
        skewed.unwrap_or(Timestamp::MAX)
    }
}
