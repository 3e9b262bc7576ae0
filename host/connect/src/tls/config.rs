//! Turns the TLS fields of a kubeconfig into a rustls configuration.

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;

use super::crypto::PROVIDER;
use super::identity::Identity;
use super::trust::Trust;
use crate::ConnectError;
use crate::kubeconfig::Cluster;

/// The settings for verifying a cluster's API server.
pub(crate) struct ServerTls {
    pub(crate) trust: Arc<Trust>,
    pub(crate) name: Option<ServerName<'static>>,
    /// The CA certificates as PEM, which credential plugins can ask for.
    pub(crate) authority: Option<Vec<u8>>,
}

impl ServerTls {
    pub(crate) fn for_cluster(cluster: &Cluster) -> Result<Self, ConnectError> {
        let subject = &cluster.origin.subject;
        let authority = cluster.origin.pem(
            "certificate-authority",
            &cluster.certificate_authority,
            &cluster.certificate_authority_data,
        )?;
        let trust = match (&authority, *cluster.insecure_skip_tls_verify) {
            (authority, false) => Trust::new(authority.as_deref(), subject)?,
            (None, true) => Trust::Insecure,
            (Some(_), true) => {
                let problem = "has both a certificate authority and insecure-skip-tls-verify";
                return Err(ConnectError::setting(
                    subject,
                    problem,
                    "remove one of them",
                ));
            }
        };
        let name = cluster.tls_server_name.given().map(str::to_owned);
        let name = name.map(ServerName::try_from).transpose().map_err(|_| {
            let problem = "has a tls-server-name that is no host name or IP address";
            ConnectError::setting(
                subject,
                problem,
                "give the bare name, without scheme or port",
            )
        })?;
        Ok(Self {
            trust: Arc::new(trust),
            name,
            authority,
        })
    }

    /// kubectl ignores the TLS settings of an `http://` server. An `https://` proxy in front of it
    /// is verified against the system's roots.
    pub(crate) fn for_plain_http() -> Self {
        Self {
            trust: Arc::new(Trust::system()),
            name: None,
            authority: None,
        }
    }
}

pub(crate) fn client_config(trust: Arc<Trust>, identity: Option<&Identity>) -> ClientConfig {
    let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .dangerous()
        .with_custom_certificate_verifier(trust);
    match identity {
        Some(identity) => {
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.key())))
        }
        None => builder.with_no_client_auth(),
    }
}
