//! Streams a container's log from the socket to a writer.

use std::io::{self, Write};

use jiff::Timestamp;

use crate::api::{Refusal, url, with_retries};
use crate::health::Channel;
use crate::log_line::{Line, pieces};
use crate::{Cluster, ContainerRef, Failure, Kind};

/// The kubelet's messages, with status 400, for a log that does not exist.
const NO_SUCH_LOG: [&str; 5] = [
    "not found",
    "is waiting to start",
    "is not available",
    "is terminated",
    "is not valid for pod",
];
/// An unfinished line is held back until it ends or grows longer than this.
const MAX_HELD_BYTES: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct LogRequest {
    pub container: ContainerRef,
    pub previous: bool,
    pub prefixed: bool,
    pub tail: Option<u32>,
    pub since: Option<Timestamp>,
}

/// The state of a log's stream so far.
#[derive(Default)]
pub(crate) struct Received {
    pub(crate) last_line: Line,
    pub(crate) lines: u64,
    /// Whether the line that was the newest before the stream began has arrived.
    pub(crate) has_newest: bool,
    prefix: String,
    /// Bytes that are not written yet. Between two reads, that is a line that has not ended.
    held: Vec<u8>,
}

impl Received {
    fn add(
        &mut self,
        bytes: &[u8],
        newest: Option<&Line>,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        let mut ready = 0;
        for piece in pieces(bytes) {
            if self.last_line.is_complete() || self.last_line.is_empty() {
                self.held.extend_from_slice(self.prefix.as_bytes());
                self.lines += 1;
            }
            self.held.extend_from_slice(piece);
            self.last_line.follow(piece);
            self.has_newest |= newest == Some(&self.last_line) && self.last_line.is_complete();
            let is_due = self.last_line.is_complete() || self.last_line.bytes > MAX_HELD_BYTES;
            if is_due && self.kubelet_error().is_none() {
                ready = self.held.len();
            }
        }
        if ready > 0 {
            output.write_all(self.held.drain(..ready).as_slice())?;
        }
        Ok(())
    }

    /// Returns the error message that the kubelet sent in place of the log, if it did.
    fn kubelet_error(&self) -> Option<String> {
        (self.lines == 1).then(|| self.last_line.says_log_is_gone())?
    }

    /// Writes a last line that has no newline.
    pub(crate) fn write_rest(&mut self, output: &mut dyn Write) -> io::Result<()> {
        if self.held.is_empty() {
            return Ok(());
        }
        output.write_all(&self.held)?;
        self.end_line(output)
    }

    /// Keeps the first line of the next container's log from joining an unfinished one.
    fn end_line(&self, output: &mut dyn Write) -> io::Result<()> {
        match self.prefix.is_empty() || self.last_line.is_complete() {
            true => Ok(()),
            false => output.write_all(b"\n"),
        }
    }
}

impl LogRequest {
    fn failure(&self, refusal: Refusal) -> Failure {
        match refusal {
            Refusal::Status {
                code: 400, message, ..
            } if NO_SUCH_LOG.iter().any(|text| message.contains(text)) => {
                Kind::Absent.because(message)
            }
            other => other.into_failure(&format!("get pods/log in {}", self.container.namespace)),
        }
    }
}

impl Cluster {
    /// Whether the run has given up on the node's logs for now, so that a retry would fail at once.
    pub fn has_given_up_on_logs(&self, node: &str) -> bool {
        let node = self.node(node);
        self.breakers(&node, Channel::Logs).check().is_err()
    }

    /// Writes the log's finished lines, and watches for `newest` among them.
    pub(crate) async fn stream_log(
        &self,
        request: &LogRequest,
        newest: Option<&Line>,
        output: &mut (dyn Write + Send),
    ) -> Result<Received, Failure> {
        let ContainerRef { pod, container, .. } = &request.container;
        let mut received = Received::default();
        if request.prefixed {
            received.prefix = format!("[pod/{pod}/{container}] ");
        }
        let tail = request.tail.map(|n| n.to_string()).unwrap_or_default();
        let on_bytes = |bytes: &[u8]| Ok(received.add(bytes, newest, output).map(|()| true)?);
        let streamed = self.read_log(request, ("tailLines", &tail), on_bytes).await;
        if received.last_line.bytes > MAX_HELD_BYTES {
            received.end_line(output)?;
        }
        match received.kubelet_error() {
            Some(message) => Err(Kind::Absent.because(message)),
            None => streamed.map(|()| received),
        }
    }

    /// Returns the first line that `wanted` accepts, or else the last line.
    pub(crate) async fn find_line(
        &self,
        request: &LogRequest,
        option: (&str, &str),
        wanted: impl Fn(&Line) -> bool + Send + Sync,
    ) -> Result<Line, Failure> {
        let mut line = Line::default();
        let on_bytes = |bytes: &[u8]| {
            Ok(!pieces(bytes).any(|piece| {
                line.follow(piece);
                wanted(&line)
            }))
        };
        self.read_log(request, option, on_bytes).await?;
        Ok(line)
    }

    /// Reads the log for as long as `on_bytes` returns true.
    async fn read_log(
        &self,
        request: &LogRequest,
        option: (&str, &str),
        mut on_bytes: impl FnMut(&[u8]) -> Result<bool, Failure> + Send,
    ) -> Result<(), Failure> {
        let node = self.node(&request.container.node);
        let has_own_start = option.0 == "sinceTime" && !option.1.is_empty();
        let since = request.since.filter(|_| !has_own_start);
        let since = since.map(|time| format!("{time:.0}")).unwrap_or_default();
        let options = [
            ("container", request.container.container.as_str()),
            ("timestamps", "true"),
            ("previous", if request.previous { "true" } else { "" }),
            ("sinceTime", &since),
            option,
        ];
        let path = url(&request.container.path("log"), &options);
        let request = async {
            with_retries(|| self.open(&path, "*/*"))
                .await
                .map_err(|refusal| request.failure(refusal))
        };
        let response = self.breakers(&node, Channel::Logs).guard(request).await?;

        let mut body = response.into_body();
        loop {
            let bytes = self.read(&mut body).await.map_err(|failure| {
                Kind::CutShort.because(format!("the log broke off: {failure}"))
            })?;
            match bytes {
                Some(bytes) if on_bytes(&bytes)? => {}
                _ => return Ok(()),
            }
        }
    }
}
