//! Serves HTTPS on the loopback address. Answers are produced on blocking threads, no faster than
//! the client reads them.

use std::convert::Infallible;
use std::io::{self, BufWriter, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use http::header::{CONTENT_TYPE, WARNING};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::StreamBody;
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::credentials::{Credentials, Kubeconfig};
use crate::reply::Reply;
use crate::{ServeError, Snapshot, api};

const HANDSHAKE: Duration = Duration::from_secs(10);
const AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);
const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 4;

type Chunk = io::Result<Frame<Bytes>>;
type Body = StreamBody<BoxStream<'static, Chunk>>;

/// A listening server. Dropping it removes the kubeconfig.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    kubeconfig: Kubeconfig,
    credentials: Arc<Credentials>,
    snapshot: Arc<Snapshot>,
}

impl Server {
    /// Listens on a free port of the loopback address.
    pub async fn start(snapshot: Snapshot) -> Result<Self, ServeError> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
        let listener = listener.map_err(ServeError::Listen)?;
        let address = listener.local_addr().map_err(ServeError::Listen)?;
        let credentials = Credentials::new(address).map_err(ServeError::Listen)?;
        let kubeconfig = credentials.write_kubeconfig(address, snapshot.namespace.as_deref());
        Ok(Self {
            listener,
            address,
            kubeconfig: kubeconfig.map_err(ServeError::Temporary)?,
            credentials: Arc::new(credentials),
            snapshot: Arc::new(snapshot),
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig.path
    }

    pub async fn run(&self) -> Infallible {
        loop {
            match self.listener.accept().await {
                Ok((socket, _)) => {
                    let (credentials, snapshot) = (self.credentials.clone(), self.snapshot.clone());
                    tokio::spawn(serve_connection(socket, credentials, snapshot));
                }
                // The process is most likely out of file descriptors until a connection ends.
                Err(_) => sleep(AFTER_FAILED_ACCEPT).await,
            }
        }
    }
}

/// Serves one connection. Errors are ignored here, because the client reports them.
async fn serve_connection(
    socket: TcpStream,
    credentials: Arc<Credentials>,
    snapshot: Arc<Snapshot>,
) {
    let _ = socket.set_nodelay(true);
    let Ok(Ok(tls)) = timeout(HANDSHAKE, credentials.tls.accept(socket)).await else {
        return;
    };
    let service = service_fn(|request: Request<Incoming>| {
        let (admitted, snapshot) = (credentials.admit(request.headers()), snapshot.clone());
        let (request, _) = request.into_parts();
        async move {
            let reply = match admitted {
                true => spawn_blocking(move || api::answer(&snapshot, &request)).await?,
                false => Reply::failure(StatusCode::UNAUTHORIZED, "Unauthorized"),
            };
            Ok::<_, io::Error>(response(reply))
        }
    });
    let connection = http1::Builder::new().serve_connection(TokioIo::new(tls), service);
    let _ = connection.await;
}

fn response(reply: Reply) -> Response<Body> {
    let (sender, mut receiver) = mpsc::channel(CHUNKS_AHEAD);
    let write = reply.write;
    spawn_blocking(move || {
        let mut output = BufWriter::with_capacity(CHUNK_BYTES, Chunks(&sender));
        if let Err(error) = write(&mut output).and_then(|()| output.flush()) {
            // This breaks the connection, so that the client does not mistake a partial answer for
            // a whole one.
            let _ = sender.blocking_send(Err(error));
        }
    });
    let chunks = stream::poll_fn(move |context| receiver.poll_recv(context));
    let silence = stream::iter(reply.linger).filter_map(|time| async move {
        sleep(time).await;
        None::<Chunk>
    });

    let mut response = Response::new(StreamBody::new(chunks.chain(silence).boxed()));
    *response.status_mut() = reply.code;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(reply.content_type));
    for warning in reply.warnings {
        let quoted = warning.replace('\\', r"\\").replace('"', "\\\"");
        if let Ok(value) = HeaderValue::try_from(format!("299 - \"{quoted}\"")) {
            headers.append(WARNING, value);
        }
    }
    response
}

struct Chunks<'a>(&'a mpsc::Sender<Chunk>);

impl Write for Chunks<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = Frame::data(Bytes::copy_from_slice(bytes));
        match self.0.blocking_send(Ok(chunk)) {
            Ok(()) => Ok(bytes.len()),
            Err(_) => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
