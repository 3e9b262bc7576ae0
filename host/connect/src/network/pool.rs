//! A pool of HTTP connections to one server. Each is TCP, with an optional proxy tunnel and TLS.

use std::future::ready;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use http::Uri;
use hyper_rustls::{DefaultServerNameResolver, FixedServerNameResolver, HttpsConnector};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

use super::address::{self, Address};
use super::proxy::Proxy;

/// The value of the `User-Agent` header.
pub(crate) const AGENT: &str = concat!("gpu-gather/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// TCP keepalives stop load balancers from dropping a command that prints nothing for minutes.
const KEEPALIVE: Duration = Duration::from_secs(30);

pub(crate) type Pool = Client<HttpsConnector<Dialer>, kube::client::Body>;
type Dialer = BoxCloneSyncService<Uri, Box<dyn Stream>, BoxError>;

pub(crate) trait Stream: hyper::rt::Read + hyper::rt::Write + Send + Unpin {}

impl<T: hyper::rt::Read + hyper::rt::Write + Send + Unpin> Stream for T {}

impl Connection for Box<dyn Stream> {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

/// Marks an error as coming from the proxy and not from the server.
#[derive(Debug, thiserror::Error)]
#[error("the proxy failed")]
pub(crate) struct ProxyFailure(#[source] BoxError);

/// `server_name` replaces the host's name in the handshake and in the check of its certificate.
pub(crate) fn pool(
    tls: ClientConfig,
    server_name: Option<ServerName<'static>>,
    proxy: Option<Proxy>,
) -> Pool {
    let tls = Tls {
        config: Arc::new(tls),
        server_name,
    };
    let proxy_tls = tls.clone();
    let dialer = Dialer::new(tower::service_fn(move |server| {
        dial(server, proxy.clone(), proxy_tls.clone()).boxed()
    }));
    Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build(tls.over(dialer))
}

#[derive(Clone)]
struct Tls {
    config: Arc<ClientConfig>,
    server_name: Option<ServerName<'static>>,
}

impl Tls {
    /// Adds TLS to `inner` for `https://` addresses only.
    fn over<C>(self, inner: C) -> HttpsConnector<C> {
        let names: Arc<dyn hyper_rustls::ResolveServerName + Send + Sync> = match self.server_name {
            Some(name) => Arc::new(FixedServerNameResolver::new(name)),
            None => Arc::new(DefaultServerNameResolver::default()),
        };
        HttpsConnector::new(inner, self.config, false, names)
    }
}

async fn dial(server: Uri, proxy: Option<Proxy>, tls: Tls) -> Result<Box<dyn Stream>, BoxError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEPALIVE));
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    match proxy {
        None => Ok(Box::new(tcp.oneshot(server).await?)),
        Some(proxy) => tunnel(server, proxy.address, tcp, tls)
            .await
            .map_err(|error| ProxyFailure(error).into()),
    }
}

async fn tunnel(
    server: Uri,
    proxy: Address,
    tcp: HttpConnector,
    tls: Tls,
) -> Result<Box<dyn Stream>, BoxError> {
    if proxy.scheme().starts_with("socks5") {
        let host = proxy.uri().host().unwrap_or_default();
        let uri: Uri = format!("socks5://{host}:{}", address::port(proxy.uri())).parse()?;
        // Open the TCP connection here, because the SOCKS connector hides why one failed.
        let mut stream = Some(tcp.oneshot(uri.clone()).await?);
        let connected = tower::service_fn(move |_: Uri| {
            ready(
                stream
                    .take()
                    .ok_or(ErrorKind::NotConnected)
                    .map_err(io::Error::from),
            )
        });
        let mut socks = SocksV5::new(uri, connected);
        if let Some(login) = proxy.login {
            socks = socks.with_auth(login.username, login.password);
        }
        return Ok(Box::new(socks.oneshot(server).await?));
    }
    // As in Go, an https:// proxy is checked with the same TLS settings as the server.
    let mut tunnel = Tunnel::new(proxy.uri().clone(), tls.over(tcp));
    if let Some(login) = &proxy.login {
        tunnel = tunnel.with_auth(login.basic_header());
    }
    Ok(Box::new(tunnel.oneshot(server).await?))
}
