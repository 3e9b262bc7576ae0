//! Kubernetes' exec protocol, which runs one command in a container.

use std::io::Write;
use std::time::Duration;

use bytes::Bytes;
use gather_kube::Json;
use serde_json::Value;

use crate::api::brief;
use crate::channels::Channels;
use crate::runner::in_query;
use crate::{Cluster, Failure, Kind, PodSummary, Step};

const MAX_DIAGNOSTIC_BYTES: usize = 4 << 10;

/// The address of a container. The caller must check that each name is one path segment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ContainerRef {
    pub node: String,
    pub namespace: String,
    pub pod: String,
    pub container: String,
}

pub(crate) enum Received {
    Stdout(Bytes),
    Stderr(Bytes),
    /// The exit status, or the runtime's reason for having none.
    Status(Result<i32, String>),
    Closed,
}

pub struct PlainResult {
    pub exit_code: i32,
    pub diagnostics: String,
}

pub(crate) struct Exec(Channels);

/// The last few kilobytes of a command's stderr.
#[derive(Default)]
pub(crate) struct Diagnostics(Vec<u8>);

impl ContainerRef {
    pub fn new(pod: &PodSummary, container: &str) -> Self {
        Self {
            node: pod.node.clone(),
            namespace: pod.namespace.clone(),
            pod: pod.name.clone(),
            container: container.to_owned(),
        }
    }

    pub(crate) fn pod_path(&self) -> String {
        format!("/api/v1/namespaces/{}/pods/{}", self.namespace, self.pod)
    }

    pub(crate) fn path(&self, subresource: &str) -> String {
        format!("{}/{subresource}", self.pod_path())
    }
}

impl Cluster {
    pub(crate) async fn exec(
        &self,
        target: &ContainerRef,
        command: &[String],
        with_stdin: bool,
    ) -> Result<Exec, Failure> {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("container", &target.container)])
            .extend_pairs([("stdout", "true"), ("stderr", "true")])
            .extend_pairs(with_stdin.then_some(("stdin", "true")))
            .finish();
        let path = format!("{}?{query}{}", target.path("exec"), in_query(command));
        let right = format!("get and create pods/exec in {}", target.namespace);
        Ok(Exec(self.channels(&path, &right).await?))
    }

    /// Runs a command without the runner, for a container that has no shell. Nothing then proves
    /// that the output is complete, and nothing kills the command if it hangs.
    pub async fn exec_plain(
        &self,
        target: &ContainerRef,
        step: &Step,
        output: &mut (dyn Write + Send),
    ) -> Result<PlainResult, Failure> {
        let command = step.plain_command_line().ok_or_else(|| {
            Kind::Failed.because("the container has no sh and sleep, which this command needs")
        })?;
        let mut exec = self.exec(target, &command, false).await?;
        let mut diagnostics = Diagnostics::default();
        let deadline = tokio::time::Instant::now() + step.timeout;
        let exit_code = loop {
            let left = deadline.saturating_duration_since(tokio::time::Instant::now());
            match exec.receive(left).await? {
                Received::Stdout(bytes) => output.write_all(&bytes)?,
                Received::Stderr(bytes) if step.merge_stderr => output.write_all(&bytes)?,
                Received::Stderr(bytes) => diagnostics.add(&bytes),
                Received::Status(Ok(code)) => break code,
                Received::Status(Err(reason)) if lacks_program(&reason) => break 127,
                Received::Status(Err(reason)) => return Err(Kind::Unreachable.because(reason)),
                Received::Closed => return Err(Kind::CutShort.because("the stream was cut")),
            }
        };
        Ok(PlainResult {
            exit_code,
            diagnostics: diagnostics.take(),
        })
    }
}

impl Exec {
    /// Waits for the next message. This is cancel safe: dropping the future loses no message.
    pub(crate) async fn receive(&mut self, timeout: Duration) -> Result<Received, Failure> {
        // Pings come from the API server, not the node, so they do not reset the timeout.
        let received = tokio::time::timeout(timeout, async {
            while let Some((channel, bytes)) = self.0.next().await {
                match channel {
                    1 => return Received::Stdout(bytes),
                    2 => return Received::Stderr(bytes),
                    3 => return Received::Status(exit_status(&bytes)),
                    _ => {}
                }
            }
            Received::Closed
        });
        let silent = |_| Kind::TimedOut.because(format!("no answer for {timeout:.0?}"));
        received.await.map_err(silent)
    }

    pub(crate) async fn send_line(&mut self) -> bool {
        self.0.send(0, b"\n").await
    }
}

impl Diagnostics {
    pub(crate) fn add(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        let excess = self.0.len().saturating_sub(MAX_DIAGNOSTIC_BYTES);
        if excess > 0 {
            // Drop whole lines: half a line may hold a secret without the name that gives it away.
            let newline = memchr::memchr(b'\n', &self.0[excess..]);
            match newline {
                Some(offset) => drop(self.0.drain(..=excess + offset)),
                None => self.0.truncate(MAX_DIAGNOSTIC_BYTES),
            }
        }
    }

    pub(crate) fn take(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.0)).into_owned()
    }
}

/// Whether the container runtime's error says that the program does not exist.
pub(crate) fn lacks_program(reason: &str) -> bool {
    reason.contains("executable file")
        || reason.contains("exec: ") && reason.contains("no such file or directory")
}

fn exit_status(json: &[u8]) -> Result<i32, String> {
    let status: Value = serde_json::from_slice(json).unwrap_or_default();
    if status["status"] == "Success" {
        return Ok(0);
    }
    let cause = status["details"]["causes"]
        .items()
        .iter()
        .find(|cause| cause["reason"] == "ExitCode");
    let code = cause.and_then(|cause| cause["message"].as_str()?.parse().ok());
    code.ok_or_else(|| brief(status["message"].as_str().unwrap_or("no status")))
}
