//! Verifies the API server's certificate.

use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{
    verify_tls12_signature, verify_tls13_signature, verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::oid::db::rfc5280::{ANY_EXTENDED_KEY_USAGE, ID_KP_SERVER_AUTH};
use x509_cert::ext::pkix::ExtendedKeyUsage;

use super::crypto::{PROVIDER, certificates, parse, public_key};
use crate::ConnectError;

#[derive(Debug)]
pub(crate) enum Trust {
    /// Trusts only the kubeconfig's certificate authority.
    Authority {
        certificates: Vec<CertificateDer<'static>>,
        chains: Arc<WebPkiServerVerifier>,
    },
    /// Trusts the system's roots, which are loaded on first use. `None` means that there are none.
    System(OnceLock<Option<rustls_platform_verifier::Verifier>>),
    /// Trusts any certificate, for `insecure-skip-tls-verify`.
    Insecure,
}

impl Trust {
    pub(crate) fn new(authority: Option<&[u8]>, subject: &str) -> Result<Self, ConnectError> {
        let Some(pem) = authority else {
            return Ok(Self::system());
        };
        let certificates = certificates(pem);
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), PROVIDER.clone())
            .build()
            .map_err(|_| {
                let problem = "has a certificate authority that holds no PEM certificate";
                ConnectError::setting(subject, problem, "fetch it again")
            })?;
        Ok(Self::Authority {
            certificates,
            chains,
        })
    }

    pub(super) fn system() -> Self {
        Self::System(OnceLock::new())
    }

    /// Whether the server's own certificate is listed as a certificate authority.
    fn pins(&self, leaf: &CertificateDer<'_>) -> bool {
        matches!(self, Self::Authority { certificates, .. } if certificates.contains(leaf))
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verdict = match self {
            _ if self.pins(leaf) => verify_pinned(leaf, name, now),
            Self::Authority { chains, .. } => {
                chains.verify_server_cert(leaf, intermediates, name, ocsp, now)
            }
            Self::System(verifier) => verifier
                .get_or_init(|| rustls_platform_verifier::Verifier::new(PROVIDER.clone()).ok())
                .as_ref()
                .ok_or(CertificateError::UnknownIssuer)?
                .verify_server_cert(leaf, intermediates, name, ocsp, now),
            Self::Insecure => Ok(ServerCertVerified::assertion()),
        };
        verdict.map_err(|error| match error {
            // rustls reports a flaw in a self-signed certificate first, but the unknown issuer is
            // the problem that the user must fix.
            Error::InvalidCertificate(CertificateError::Other(_))
                if is_self_issued(leaf) && !self.pins(leaf) =>
            {
                CertificateError::UnknownIssuer.into()
            }
            error => error,
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &PROVIDER.signature_verification_algorithms;
        verify_tls12_signature(message, leaf, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &PROVIDER.signature_verification_algorithms;
        // Verification is often turned off for home-made certificates that rustls cannot parse,
        // so check the signature against the bare public key.
        if let Self::Insecure = self
            && let Some(key) = parse(leaf).as_ref().and_then(public_key)
        {
            return verify_tls13_signature_with_raw_key(
                message,
                &key.into(),
                signature,
                algorithms,
            );
        }
        verify_tls13_signature(message, leaf, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER
            .signature_verification_algorithms
            .supported_schemes()
    }
}

fn is_self_issued(leaf: &CertificateDer<'_>) -> bool {
    parse(leaf)
        .is_some_and(|leaf| leaf.tbs_certificate().issuer() == leaf.tbs_certificate().subject())
}

/// Verifies a server whose own certificate is listed as the authority. Go accepts that, but rustls
/// requires an issuer. The dates, the purpose and the name are still checked, and the handshake
/// still proves that the server holds the key.
fn verify_pinned(
    leaf: &CertificateDer<'_>,
    name: &ServerName<'_>,
    time: UnixTime,
) -> Result<ServerCertVerified, Error> {
    let certificate = parse(leaf).ok_or(CertificateError::BadEncoding)?;
    let certificate = certificate.tbs_certificate();

    let validity = certificate.validity();
    let not_before = UnixTime::since_unix_epoch(validity.not_before.to_unix_duration());
    let not_after = UnixTime::since_unix_epoch(validity.not_after.to_unix_duration());
    if time < not_before {
        return Err(CertificateError::NotValidYetContext { time, not_before }.into());
    }
    if time > not_after {
        return Err(CertificateError::ExpiredContext { time, not_after }.into());
    }

    let purposes = certificate.get_extension::<ExtendedKeyUsage>();
    if let Some((_, ExtendedKeyUsage(purposes))) =
        purposes.map_err(|_| CertificateError::BadEncoding)?
        && !purposes.contains(&ID_KP_SERVER_AUTH)
        && !purposes.contains(&ANY_EXTENDED_KEY_USAGE)
    {
        return Err(CertificateError::InvalidPurpose.into());
    }

    verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
    Ok(ServerCertVerified::assertion())
}
