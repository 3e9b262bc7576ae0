//! Loads the certificate authorities that are trusted for registries.

use std::path::Path;
use std::sync::Arc;

use gather_connect::decode_text;
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig, parse_pem};

use crate::error::{RegistryError, Result, brief};
use crate::files::read_up_to;

const MAX_PEM_BYTES: u64 = 4 << 20;

/// Trusts `ca_file` as well as the system's roots, because even a private registry often redirects
/// downloads to public storage.
pub(crate) fn tls_config(ca_file: Option<&Path>) -> Result<TlsConfig> {
    let system = rustls_native_certs::load_native_certs().certs;
    let system = system
        .iter()
        .map(|der| Certificate::from_der(der).to_owned());
    let private = ca_file.map(read_authorities).transpose()?;
    let roots: Vec<_> = system.chain(private.unwrap_or_default()).collect();
    #[allow(deprecated, reason = "ring is what the rest of the binary uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    Ok(TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider)
        .root_certs(RootCerts::new_with_certs(&roots))
        .build())
}

fn read_authorities(path: &Path) -> Result<Vec<Certificate<'static>>> {
    let shown = path.display();
    let bytes = read_up_to(path, MAX_PEM_BYTES).map_err(|cause| {
        let problem = format!("cannot read {shown} ({})", brief(cause));
        RegistryError::new(problem, "check the path given to --ca-file")
    })?;
    let text = decode_text(&bytes).unwrap_or_default();
    let items = parse_pem(text.as_bytes()).map_while(std::result::Result::ok);
    let certificates = Vec::from_iter(items.filter_map(|item| match item {
        PemItem::Certificate(certificate) => Some(certificate),
        _ => None,
    }));
    if certificates.is_empty() {
        let problem = format!("{shown} holds no PEM certificate");
        let remedy = "give --ca-file the certificate of the registry's authority";
        return Err(RegistryError::new(problem, remedy));
    }
    Ok(certificates)
}
