//! The crate's entry point: chooses a cluster, logs in and checks that the server answers.

use std::time::Duration;

use crate::transport::Transport;
use crate::{ConnectError, ConnectOptions, Environment, probe, selection};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

/// A client for a cluster that has answered its first request.
#[derive(Clone)]
pub struct Connection {
    /// The client has no timeouts. It retries only after a 401, once, with renewed credentials.
    pub client: kube::Client,
    /// The server's URL, without credentials.
    pub server: String,
    pub context: Option<String>,
    /// The default namespace of the context or the service account.
    pub namespace: Option<String>,
    /// The server's `gitVersion`, or `unknown` if the server does not reveal it.
    pub version: String,
}

/// Connects to the cluster that kubectl would use, and checks the connection with one request.
///
/// A credential plugin may prompt on the terminal, so call this before drawing progress.
pub async fn connect(options: &ConnectOptions) -> Result<Connection, ConnectError> {
    connect_in(options, &Environment::of_process()).await
}

/// Like [`connect`], but uses `environment` instead of this process's environment.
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
