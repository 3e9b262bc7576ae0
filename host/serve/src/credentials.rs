//! A certificate and a token that last as long as the process, and the kubeconfig that has them.

use std::fs::{OpenOptions, Permissions};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderMap;
use http::header::AUTHORIZATION;
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::json;
use subtle::ConstantTimeEq;
use tempfile::TempDir;
use tokio_rustls::TlsAcceptor;

const NAME: &str = "gather-bundle";

pub(crate) struct Credentials {
    /// kubectl sends a token only over TLS.
    pub(crate) tls: TlsAcceptor,
    certificate_pem: String,
    token: String,
}

/// The kubeconfig file. Dropping it removes the whole folder, because kubectl may have put a lock
/// file there.
pub(crate) struct Kubeconfig {
    pub(crate) path: PathBuf,
    _folder: TempDir,
}

impl Credentials {
    pub(crate) fn new(address: SocketAddr) -> io::Result<Self> {
        let names = [address.ip().to_string()];
        let made = rcgen::generate_simple_self_signed(names).map_err(io::Error::other)?;
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        #[allow(deprecated, reason = "ring is the provider that the client uses")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.der().clone()], key.into())
            .map_err(io::Error::other)?;

        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self {
            tls: Arc::new(config).into(),
            certificate_pem: made.cert.pem(),
            token: hex::encode(secret),
        })
    }

    pub(crate) fn admit(&self, headers: &HeaderMap) -> bool {
        let header = headers.get(AUTHORIZATION);
        let given = header.and_then(|header| header.as_bytes().strip_prefix(b"Bearer "));
        given.is_some_and(|given| given.ct_eq(self.token.as_bytes()).into())
    }

    pub(crate) fn write_kubeconfig(
        &self,
        address: SocketAddr,
        namespace: Option<&str>,
    ) -> io::Result<Kubeconfig> {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": NAME,
            "clusters": [{"name": NAME, "cluster": {
                "server": format!("https://{address}"),
                "certificate-authority-data": BASE64_STANDARD.encode(&self.certificate_pem),
            }}],
            "users": [{"name": NAME, "user": {"token": self.token}}],
            "contexts": [{"name": NAME, "context": {
                "cluster": NAME, "user": NAME, "namespace": namespace.unwrap_or("default"),
            }}],
        });
        let folder = tempfile::Builder::new()
            .prefix("gather-serve-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let path = std::path::absolute(folder.path().join("kubeconfig"))?;
        let mut options = OpenOptions::new();
        let mut file = options
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&path)?;
        file.write_all(format!("{config:#}\n").as_bytes())?;
        Ok(Kubeconfig {
            path,
            _folder: folder,
        })
    }
}
