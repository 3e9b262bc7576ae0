//! An HTTP GET through a port-forward: channel 0 of the WebSocket is the TCP stream, and channel 1
//! carries errors.

use std::io::Write;
use std::time::Duration;

use bytes::Bytes;
use futures::future::Either;
use http::{Request, StatusCode, header};
use http_body_util::{BodyExt, Empty};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use crate::api::brief;
use crate::channels::Channels;
use crate::health::Channel;
use crate::schedule::Permit;
use crate::{Cluster, ContainerRef, Failure, Kind};

const BUFFER_BYTES: usize = 64 << 10;
const DATA: u8 = 0;
/// Each channel starts with the port's number.
const GREETING_BYTES: usize = 2;

#[derive(Clone, Debug)]
pub struct PortRequest {
    pub pod: ContainerRef,
    pub port: u16,
    pub path: String,
    /// The time limit for the whole answer. Silence is no fault, since a profile sends nothing
    /// while it is being taken.
    pub timeout: Duration,
}

impl Cluster {
    /// Makes one attempt. HTTP's own framing proves that the body is complete.
    pub async fn get_from_port(
        &self,
        permit: &Permit<'_>,
        request: &PortRequest,
        output: &mut (dyn Write + Send),
    ) -> Result<(), Failure> {
        let PortRequest { pod, port, .. } = request;
        let path = format!("{}?ports={port}", pod.path("portforward"));
        let right = format!("get and create pods/portforward in {}", pod.namespace);
        let node = self.node(&pod.node);
        let open = self.channels(&path, &right);
        let open = permit.start(false, open);
        let opened = self.breakers(&node, Channel::Ports).guard(open).await;
        let channels = opened.map_err(|failure| match failure.kind {
            Kind::Absent => Kind::Unreachable.because(format!("the pod is gone: {failure}")),
            _ => failure,
        })?;

        let (ours, theirs) = tokio::io::duplex(BUFFER_BYTES);
        let relay = std::pin::pin!(relay(channels, theirs));
        let get = std::pin::pin!(get(ours, request, output));
        let both = async {
            match futures::future::select(relay, get).await {
                Either::Right((result, _)) => result,
                Either::Left((None, get)) => get.await,
                // A runtime may report an error even though the whole answer has arrived.
                Either::Left((Some(reason), get)) => get.await.map_err(|f| match f.kind {
                    Kind::CutShort => refusal(*port, &reason),
                    _ => f,
                }),
            }
        };
        let limit = request.timeout;
        let late = |_| Kind::TimedOut.because(format!("no complete answer within {limit:.0?}"));
        tokio::time::timeout(limit, both).await.map_err(late)?
    }
}

/// Copies bytes both ways until the pod's side closes. Returns the runtime's error, if it sent one.
async fn relay(mut channels: Channels, mut stream: DuplexStream) -> Option<String> {
    let mut greeted = [false; 2];
    let mut outgoing = vec![0; 4 << 10];
    loop {
        tokio::select! {
            Ok(count @ 1..) = stream.read(&mut outgoing) => {
                channels.send(DATA, &outgoing[..count]).await;
            }
            message = channels.next() => {
                let (channel, mut bytes) = message?;
                let is_error = channel != DATA;
                if !std::mem::replace(&mut greeted[usize::from(is_error)], true) {
                    bytes = bytes.slice(bytes.len().min(GREETING_BYTES)..);
                }
                match is_error {
                    false => stream.write_all(&bytes).await.ok()?,
                    true if bytes.is_empty() => {}
                    true => return Some(String::from_utf8_lossy(&bytes).into_owned()),
                }
            }
        }
    }
}

async fn get(
    stream: DuplexStream,
    PortRequest { port, path, .. }: &PortRequest,
    output: &mut (dyn Write + Send),
) -> Result<(), Failure> {
    let broken = |error: hyper::Error| match error.is_parse() {
        true => Kind::Failed.because(format!("port {port} does not answer in HTTP")),
        false => Kind::CutShort.because(format!("the answer broke off: {error}")),
    };
    let request = Request::get(path).header(header::HOST, format!("localhost:{port}"));
    let request = request.body(Empty::<Bytes>::new());
    let request = request.map_err(|error| Kind::Failed.because_of(&error))?;
    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(broken)?;

    let exchange = async {
        let response = sender.send_request(request).await.map_err(broken)?;
        let (head, mut body) = response.into_parts();
        match head.status {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND => return Err(Kind::Absent.because("the pod has no such page")),
            other => return Err(Kind::Failed.because(format!("the pod answered {other}"))),
        }
        while let Some(frame) = body.frame().await {
            if let Ok(bytes) = frame.map_err(broken)?.into_data() {
                output.write_all(&bytes)?;
            }
        }
        let framing = [header::CONTENT_LENGTH, header::TRANSFER_ENCODING];
        match framing.iter().any(|name| head.headers.contains_key(name)) {
            true => Ok(()),
            false => Err(Kind::Unproven.because("the answer does not say how long it is")),
        }
    };
    let exchange = std::pin::pin!(exchange);
    match futures::future::select(exchange, connection).await {
        Either::Left((result, _)) => result,
        Either::Right((_, exchange)) => exchange.await,
    }
}

fn refusal(port: u16, reason: &str) -> Failure {
    match reason.to_lowercase().contains("connection refused") {
        true => Kind::Failed.because(format!(
            "nothing listens on port {port} of the pod's loopback"
        )),
        false => Kind::Unreachable.because(brief(reason)),
    }
}
