//! Serves `/debug/pprof` on its own thread, so that it answers even while the run is busy.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::{BindAddress, cpu, heap};

const DEFAULT_SECONDS: u32 = 30;
const MAX_SECONDS: u32 = 3600;
/// The limit is low, to leave file descriptors for the run.
const MAX_CONNECTIONS: usize = 8;
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);
const INDEX: &str = "/debug/pprof/profile?seconds=30\n/debug/pprof/heap\n";

type Answer = Response<Full<Bytes>>;

/// The profile server. Dropping it ends any CPU profile in progress and sends the partial result.
pub struct Server {
    address: SocketAddr,
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot serve profiles on {address} ({cause}); choose another --pprof-bind-address")]
pub struct ListenError {
    address: BindAddress,
    cause: io::Error,
}

impl Server {
    pub fn start(address: &BindAddress) -> Result<Self, ListenError> {
        Self::try_start(address).map_err(|cause| ListenError {
            address: address.clone(),
            cause,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    fn try_start(address: &BindAddress) -> io::Result<Self> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().build()?;
        let listener = runtime.block_on(async { TcpListener::from_std(address.listen()?) })?;
        let (address, stop) = (listener.local_addr()?, CancellationToken::new());
        let serving = serve(listener, stop.clone());
        let thread = thread::Builder::new().name("pprof".into());
        // Do not sample this thread, because its symbol tables would dominate the heap profile.
        let thread = thread.spawn(move || heap::unsampled(|| runtime.block_on(serving)))?;
        heap::start();
        Ok(Self {
            address,
            stop,
            thread: Some(thread),
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.cancel();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

async fn serve(listener: TcpListener, stop: CancellationToken) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            () = stop.cancelled() => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((socket, _)) => drop(connections.spawn(handle_connection(socket, stop.clone()))),
                // The process is probably out of file descriptors until a job ends.
                Err(_) => sleep(ACCEPT_RETRY_DELAY).await,
            },
        }
    }
    let _ = timeout(SHUTDOWN_GRACE, connections.join_all()).await;
}

/// Ignores connection errors, because the client reports them.
async fn handle_connection(socket: TcpStream, stop: CancellationToken) {
    let service = service_fn(|request| async { Ok::<_, Infallible>(answer(request, &stop).await) });
    let mut builder = http1::Builder::new();
    builder.timer(hyper_util::rt::TokioTimer::new());
    builder
        .header_read_timeout(HEADER_TIMEOUT)
        .keep_alive(false);
    let _ = builder
        .serve_connection(TokioIo::new(socket), service)
        .await;
}

async fn answer(request: Request<Incoming>, stop: &CancellationToken) -> Answer {
    let profile = match (request.method(), request.uri().path()) {
        (&Method::GET, "/debug/pprof/profile") => match seconds(request.uri().query()) {
            Some(seconds) => record(seconds, stop).await,
            None => {
                let advice = format!("seconds must be a whole number from 1 to {MAX_SECONDS}\n");
                return text(StatusCode::BAD_REQUEST, advice);
            }
        },
        (&Method::GET, "/debug/pprof/heap") => heap::profile(),
        (&Method::GET, "/debug/pprof" | "/debug/pprof/") => {
            return text(StatusCode::OK, INDEX.into());
        }
        _ => return text(StatusCode::NOT_FOUND, format!("GET one of these:\n{INDEX}")),
    };
    match profile {
        Ok(bytes) => response(StatusCode::OK, "application/octet-stream", bytes),
        Err(cause) => {
            let message = format!("cannot take the profile: {cause}\n");
            text(StatusCode::INTERNAL_SERVER_ERROR, message)
        }
    }
}

fn seconds(query: Option<&str>) -> Option<u32> {
    let mut pairs = form_urlencoded::parse(query.unwrap_or_default().as_bytes());
    let given = pairs.find(|(key, _)| key == "seconds");
    let seconds = given.map_or(Some(DEFAULT_SECONDS), |(_, value)| value.parse().ok());
    seconds.filter(|seconds| (1..=MAX_SECONDS).contains(seconds))
}

async fn record(seconds: u32, stop: &CancellationToken) -> io::Result<Vec<u8>> {
    let recording = cpu::Recording::start()?;
    let _ = timeout(Duration::from_secs(seconds.into()), stop.cancelled()).await;
    recording.finish()
}

fn text(status: StatusCode, message: String) -> Answer {
    let mut answer = response(status, "text/plain; charset=utf-8", message.into_bytes());
    // With this header, `go tool pprof` shows the message.
    let headers = answer.headers_mut();
    headers.insert("x-go-pprof", HeaderValue::from_static("1"));
    answer
}

fn response(status: StatusCode, kind: &'static str, body: Vec<u8>) -> Answer {
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}
