//! The cryptography provider and the certificate parser that the TLS code uses.

use std::sync::{Arc, LazyLock};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but is what kube is built with"
)]
pub(super) static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(rustls::crypto::ring::default_provider()));

/// Returns the certificates in PEM text. Like Go, it ignores everything else in the text.
pub(super) fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

/// Parses a certificate. Unlike the parser of rustls, it accepts X.509 version 1.
pub(super) fn parse(certificate: &CertificateDer<'_>) -> Option<Certificate> {
    Certificate::from_der(certificate).ok()
}

pub(super) fn public_key(certificate: &Certificate) -> Option<Vec<u8>> {
    let key = certificate.tbs_certificate().subject_public_key_info();
    key.to_der().ok()
}
