//! A batch of commands under the runner. Only the runner's frames count as proof that output is
//! whole: when the stream to a kubelet is cut, exec itself reports success.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::exec::{Diagnostics, Exec, Received, lacks_program};
use crate::frames::{Frames, Piece};
use crate::health::Channel;
use crate::{Cluster, ContainerRef, Ending, Failure, Kind, Node, Runner, Step};

/// Time for the runner to kill a command that overran, and to say so.
const GRACE: Duration = Duration::from_secs(10);
/// How much of stdout may queue up while the end of a command's stderr is awaited.
const MAX_QUEUED_PIECES: usize = 64;
const HUNG_UP: &str = "the kubelet hung up at once";

pub enum Event {
    /// Of the first step that has not ended.
    Output(Vec<u8>),
    Ended(StepEnd),
    /// All steps have ended.
    Done {
        folder_removed: bool,
    },
}

pub struct StepEnd {
    pub ending: Ending,
    pub diagnostics: String,
    /// Processes that SIGKILL did not end, with their kernel stacks.
    pub survivors: Vec<String>,
}

pub struct Session {
    exec: Exec,
    node: Arc<Node>,
    timeouts: VecDeque<Duration>,
    stdout: Frames,
    stderr: Frames,
    pieces: VecDeque<Piece>,
    diagnostics: Diagnostics,
    ended_diagnostics: VecDeque<String>,
    /// Steps that were reported before their stderr ended.
    late_diagnostics: usize,
    survivors: Vec<String>,
    /// Whether the present step's output should be gzip, but comes uncompressed.
    is_plain: bool,
    closed: bool,
}

impl Cluster {
    /// Returns once the runner has answered, or with `None` if the container cannot run it.
    pub async fn start_batch(
        &self,
        target: &ContainerRef,
        runner: &Runner,
        steps: &[Step],
    ) -> Result<Option<Session>, Failure> {
        let node = self.node(&target.node);
        let greet = async {
            let session = Session {
                exec: self.exec(target, &runner.command_line(steps), true).await?,
                node: node.clone(),
                timeouts: steps.iter().map(|step| step.timeout).collect(),
                stdout: Frames::new(&runner.nonce),
                stderr: Frames::new(&runner.nonce),
                pieces: VecDeque::new(),
                diagnostics: Diagnostics::default(),
                ended_diagnostics: VecDeque::new(),
                late_diagnostics: 0,
                survivors: Vec::new(),
                is_plain: false,
                closed: false,
            };
            session.await_hello(self.0.silence).await
        };
        let greet = self.reach(&node, Channel::Exec, greet);
        let long = steps.iter().any(|step| step.intrusive);
        self.0.schedule.paced_start(&node, long, greet).await
    }
}

impl Session {
    async fn await_hello(mut self, patience: Duration) -> Result<Option<Self>, Failure> {
        loop {
            while let Some(piece) = self.pieces.pop_front() {
                if matches!(piece, Piece::Frame(text) if text == "hello") {
                    return Ok(Some(self));
                }
            }
            return match self.receive(patience).await? {
                None if self.closed => Err(Kind::Unreachable.because(HUNG_UP)),
                None => continue,
                Some(Ok(126 | 127)) => Ok(None),
                Some(Err(reason)) if lacks_program(&reason) => Ok(None),
                Some(Err(reason)) if is_gone(&reason) => Err(Kind::Absent.because(reason)),
                Some(Err(reason)) => {
                    Err(Kind::Unreachable
                        .because(format!("exec through the kubelet failed: {reason}")))
                }
                Some(Ok(0)) => Err(Kind::Unreachable.because(HUNG_UP)),
                Some(Ok(code)) => {
                    let said = self.diagnostics.take();
                    Err(Kind::Failed.because(format!("sh exited with {code}: {}", said.trim())))
                }
            };
        }
    }

    /// Nothing runs before this. If the stream is gone, [`Session::next`] says so.
    pub async fn go(&mut self) {
        self.exec.send_line().await;
    }

    /// Safe to drop half-way. After an error, the step in progress is cut short.
    pub async fn next(&mut self) -> Result<Event, Failure> {
        loop {
            if let Some(event) = self.ready_event()? {
                return Ok(event);
            }
            if self.closed && self.pieces.is_empty() {
                return Err(Kind::CutShort.because("the stream was cut before the command ended"));
            }
            let patience = self.timeouts.front().copied().unwrap_or_default() + GRACE;
            self.receive(patience).await?;
        }
    }

    /// Asks the runner to kill its commands and remove their folder. True once it says it has.
    pub async fn stop(&mut self, patience: Duration) -> bool {
        let confirmed = async {
            let mut asked = self.exec.send_line().await;
            while asked && !self.closed {
                asked = self.receive(patience).await.is_ok();
                let is_clean = |piece: Piece| matches!(piece, Piece::Frame(text) if text == "stopped" || text == "done clean");
                if self.pieces.drain(..).any(is_clean) {
                    return true;
                }
            }
            false
        };
        tokio::time::timeout(patience, confirmed).await == Ok(true)
    }

    fn ready_event(&mut self) -> Result<Option<Event>, Failure> {
        while let Some(piece) = self.pieces.pop_front() {
            let text = match piece {
                Piece::Bytes(bytes) if self.is_plain => {
                    return Ok(Some(Event::Output(gzip_member(&bytes)?)));
                }
                Piece::Bytes(bytes) => return Ok(Some(Event::Output(bytes))),
                Piece::Frame(text) => text,
            };
            match text.split_once(' ').unwrap_or((&text, "")) {
                ("survivor", process) => {
                    self.node.note_unkillable(process);
                    self.survivors.push(process.to_owned());
                }
                ("plain", _) => self.is_plain = true,
                ("done", state) => {
                    let folder_removed = state == "clean";
                    return Ok(Some(Event::Done { folder_removed }));
                }
                ("end", _) if self.awaits_stderr() => {
                    self.pieces.push_front(Piece::Frame(text));
                    break;
                }
                ("end", outcome) => return self.end_step(outcome).map(Some),
                _ => {}
            }
        }
        Ok(None)
    }

    fn awaits_stderr(&self) -> bool {
        self.ended_diagnostics.is_empty() && !self.closed && self.pieces.len() < MAX_QUEUED_PIECES
    }

    fn end_step(&mut self, outcome: &str) -> Result<Event, Failure> {
        let ending = Ending::parse(outcome)
            .ok_or_else(|| Kind::Failed.because(format!("the runner reported {outcome:?}")))?;
        self.timeouts.pop_front();
        self.is_plain = false;
        let diagnostics = self.ended_diagnostics.pop_front().unwrap_or_else(|| {
            self.late_diagnostics += 1;
            self.diagnostics.take()
        });
        Ok(Event::Ended(StepEnd {
            ending,
            diagnostics,
            survivors: std::mem::take(&mut self.survivors),
        }))
    }

    /// Takes in one message, and gives the status if it was that.
    async fn receive(
        &mut self,
        patience: Duration,
    ) -> Result<Option<Result<i32, String>>, Failure> {
        match self.exec.receive(patience).await? {
            Received::Stdout(bytes) => self.pieces.extend(self.stdout.feed(&bytes)),
            Received::Stderr(bytes) => {
                for piece in self.stderr.feed(&bytes) {
                    match piece {
                        Piece::Bytes(bytes) => self.diagnostics.add(&bytes),
                        Piece::Frame(_) if self.late_diagnostics > 0 => self.late_diagnostics -= 1,
                        Piece::Frame(_) => {
                            self.ended_diagnostics.push_back(self.diagnostics.take())
                        }
                    }
                }
            }
            Received::Status(status) => return Ok(Some(status)),
            Received::Closed => self.closed = true,
        }
        Ok(None)
    }
}

/// Members can be joined, so the file is valid gzip wherever the stream ends.
fn gzip_member(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut member = GzEncoder::new(Vec::new(), Compression::default());
    member.write_all(bytes)?;
    member.finish()
}

/// The kubelet answered, so this says nothing against the node.
fn is_gone(reason: &str) -> bool {
    let signs = [
        "not found",
        "does not exist",
        "not running",
        "CONTAINER_EXITED",
    ];
    signs.iter().any(|sign| reason.contains(sign))
}
