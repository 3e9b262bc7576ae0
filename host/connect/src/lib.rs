//! From a kubeconfig or a service account to a Kubernetes client.
//!
//! kube's own configuration code parts from kubectl in ways that users meet: it fails on a missing
//! file in `KUBECONFIG`, falls back to the pod's cluster on any error, and refuses certificates
//! that real distributions issue. So this crate follows client-go, and hands kube a finished
//! HTTP service. `docs/collecting.md` lists what still differs.

mod credentials;
mod diagnosis;
mod environment;
mod error;
mod impersonation;
mod kubeconfig;
mod network;
mod probe;
mod selection;
mod session;
mod text;
mod tls;
mod transport;

use std::path::PathBuf;
use std::time::Duration;

pub use environment::Environment;
pub use error::ConnectError;
pub use text::{DecodeError, decode_text};

use transport::Transport;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

/// The flags that choose a cluster and a user, with kubectl's meanings.
#[derive(Default, Clone, Debug)]
pub struct ConnectOptions {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub impersonate: Option<String>,
    pub impersonate_groups: Vec<String>,
    /// For the first request, retries included; 15 s by default.
    pub timeout: Option<Duration>,
}

/// A cluster that has answered.
#[derive(Clone)]
pub struct Connection {
    /// Has no deadlines and no retries, but for one more try with renewed credentials after a 401.
    pub client: kube::Client,
    /// The server's URL, without credentials.
    pub server: String,
    pub context: Option<String>,
    /// The context's or the service account's.
    pub namespace: Option<String>,
    /// The server's `gitVersion`, or `unknown` where it will not say.
    pub version: String,
}

/// Connects to the cluster that kubectl would use, and proves it with one request.
///
/// A credential plugin may prompt on the terminal, so call this before drawing progress.
pub async fn connect(options: &ConnectOptions) -> Result<Connection, ConnectError> {
    connect_in(options, &Environment::of_process()).await
}

/// Like [`connect`], in an environment other than this process's.
pub async fn connect_in(
    options: &ConnectOptions,
    environment: &Environment,
) -> Result<Connection, ConnectError> {
    let timeout = options.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let selection = selection::select(options, environment)?;
    let transport = Transport::new(&selection, options, environment, timeout)?;
    let version = probe::server_version(&transport, timeout).await?;
    Ok(Connection {
        server: transport.server.to_string(),
        client: transport.into_client(selection.namespace.as_deref().unwrap_or("default")),
        context: selection.context,
        namespace: selection.namespace,
        version,
    })
}
