//! Proves that a log arrived complete.
//!
//! When the stream between API server and kubelet is cut, a log ends as a clean 200 at the end of
//! a line. So its newest line is asked for first, and the stream has to get that far. The proof
//! compares only the log's own timestamps, and needs no clock.

use std::io::Write;

use crate::log_line::Line;
use crate::logs::Received;
use crate::{Cluster, Failure, Kind, LogRequest};

/// A longer last line without a newline counts as cut, because two requests could both be cut at
/// the same place in it. For a short line that is very unlikely.
const MAX_UNTERMINATED_BYTES: usize = 8 << 10;

impl Cluster {
    /// Makes one attempt. It succeeds only if `output` got every line that the log had at the
    /// start. What was written before a failure is an exact prefix of the log.
    pub async fn fetch_log(
        &self,
        request: &LogRequest,
        output: &mut (dyn Write + Send),
    ) -> Result<(), Failure> {
        let newest = self.find_line(request, ("tailLines", "1"), |_| false).await;
        let newest = match newest {
            Ok(line) => Some(line),
            // The log is still worth having, though it cannot be proven complete.
            Err(failure) if failure.kind == Kind::CutShort => None,
            Err(failure) => return Err(failure),
        };
        let mut received = self.stream_log(request, newest.as_ref(), output).await?;
        let proof = self.prove(request, newest, &received).await;
        // Half a line could hold half a secret, which redaction would not recognize.
        if !proof.as_ref().is_err_and(|it| it.kind == Kind::CutShort) {
            received.write_rest(output)?;
        }
        proof
    }

    async fn prove(
        &self,
        request: &LogRequest,
        newest: Option<Line>,
        received: &Received,
    ) -> Result<(), Failure> {
        let ours = &received.last_line;
        let has_tail = request.tail.is_some_and(|n| received.lines >= n.into());
        if ours.is_complete() && (received.has_newest || has_tail) {
            return Ok(());
        }
        // An empty answer may have been cut before its first byte.
        let newest = newest.filter(|line| !line.is_empty() || ours.is_empty());
        let newest = newest.ok_or_else(|| unproven("the kubelet did not give it"))?;
        let is_whole = if !ours.is_complete() && ours.bytes > MAX_UNTERMINATED_BYTES {
            false
        } else if newest == *ours || ours.is_empty() {
            newest == *ours
        } else {
            self.ends_at(request, ours, &newest).await?
        };
        let cut = || Kind::CutShort.because("the log's stream was cut");
        is_whole.then_some(()).ok_or_else(cut)
    }

    /// Whether no line is missing between `ours`, the last line received, and `newest`.
    ///
    /// A complete stream can lack `newest` for two reasons. The log may have been rotated since.
    /// Or `newest` was only the end of a line, because runtimes store long lines in parts and
    /// `tailLines` counts parts.
    async fn ends_at(
        &self,
        request: &LogRequest,
        ours: &Line,
        newest: &Line,
    ) -> Result<bool, Failure> {
        let Some(time) = ours.time() else {
            return Ok(false);
        };
        let follows = |line: &Line| line.time() > Some(time);
        let since = format!("{time:.0}");
        let next = self.find_line(request, ("sinceTime", &since), follows);
        let next = next.await.map_err(unproven)?;
        Ok(match follows(&next) {
            true => ours.is_complete() && next.time() > newest.time(),
            false => next == *ours && (newest.is_last_part_of(ours) || newest.time() < Some(time)),
        })
    }
}

fn unproven(cause: impl std::fmt::Display) -> Failure {
    Kind::Unproven.because(format!("cannot confirm the log's last line: {cause}"))
}
