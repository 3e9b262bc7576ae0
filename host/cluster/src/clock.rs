//! The API server's clock. Times in objects come from it, and this machine's clock may be wrong.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use http::{HeaderMap, header};
use jiff::{SignedDuration, Timestamp};

/// A smaller skew is ignored, because the `Date` header has whole seconds and takes time to arrive.
const LEAST_SKEW_SECONDS: i64 = 3;

#[derive(Default)]
pub(crate) struct Clock {
    skew_seconds: AtomicI64,
}

impl Clock {
    /// Sets the clock from the headers of an answer that has just arrived.
    pub(crate) fn set(&self, headers: &HeaderMap) {
        let date = headers.get(header::DATE).and_then(|it| it.to_str().ok());
        if let Some(date) = date.and_then(|date| jiff::fmt::rfc2822::parse(date).ok()) {
            let skew = date.timestamp().as_second() - Timestamp::now().as_second();
            let is_real = skew.abs() >= LEAST_SKEW_SECONDS;
            self.skew_seconds
                .store(if is_real { skew } else { 0 }, Relaxed);
        }
    }

    pub(crate) fn skew(&self) -> SignedDuration {
        SignedDuration::from_secs(self.skew_seconds.load(Relaxed))
    }
}
