//! Explains why a request failed, and what the user can do about it.

use rustls::CertificateError;

use crate::address::Address;
use crate::error::{RegistryError, brief};

/// Builds the error for a server that does not follow the registry protocol.
pub(crate) fn protocol_error(url: &Address, how: &str) -> RegistryError {
    let remedy = "check that it is an OCI registry, or tell its administrator";
    RegistryError::new(format!("{url} {how}"), remedy)
}

pub(crate) fn tls_error(error: &ureq::Error) -> Option<&rustls::Error> {
    match error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref()?.downcast_ref(),
        _ => None,
    }
}

/// `proxy` is the name of the variable that set a proxy for the request.
pub(crate) fn explain(error: &ureq::Error, url: &Address, proxy: Option<&str>) -> RegistryError {
    let route = proxy.map(|name| format!(" through the proxy in {name}"));
    let route = route.unwrap_or_default();
    let check = "check the address and the network";
    let (cause, remedy) = match (error, tls_error(error)) {
        (_, Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer))) => (
            "its certificate is from an unknown authority".into(),
            "name that authority with --ca-file",
        ),
        // `openssl req -x509` makes such certificates, but rustls has no error variant for them.
        (_, Some(cause)) if cause.to_string().contains("CaUsedAsEndEntity") => (
            "its certificate is an authority's, not a server's".into(),
            "give it one with CA:FALSE from a separate authority, and name that with --ca-file",
        ),
        (_, Some(cause @ rustls::Error::InvalidCertificate(_))) => (
            brief(cause),
            "it needs a current server certificate for this name, from a trusted authority",
        ),
        (_, Some(rustls::Error::InvalidMessage(_))) => (
            "it does not speak TLS".into(),
            "add --plain-http if you accept sending everything unencrypted",
        ),
        (ureq::Error::BodyExceedsLimit(limit), _) => {
            return protocol_error(url, &format!("sent more than the {limit} bytes expected"));
        }
        (ureq::Error::Timeout(_), _) => (
            "it did not answer in time".into(),
            "check the network, or raise --timeout",
        ),
        (ureq::Error::Io(cause), _) => (brief(cause), check),
        // The messages of these errors can quote a header or a URL, and so a credential.
        (ureq::Error::Http(_) | ureq::Error::BadUri(_) | ureq::Error::Protocol(_), _) => {
            ("the exchange is not valid HTTP".into(), check)
        }
        (other, _) => (brief(other), check),
    };
    RegistryError::new(format!("cannot reach {url}{route} ({cause})"), remedy)
}
