//! Explains why the first request failed, and what the user can do about it.

use std::time::Duration;

use jiff::Timestamp;
use rustls::pki_types::UnixTime;
use rustls::{AlertDescription, CertificateError};

use crate::ConnectError;
use crate::error::USE_KUBECTL_PROXY;
use crate::error_chain::{AnyError, chain, root_cause};
use crate::network::ProxyFailure;
use crate::session::Session;
use crate::text::{cause, one_line};
use crate::transport::Transport;

pub(crate) fn timed_out(transport: &Transport, timeout: Duration) -> ConnectError {
    let route = match &transport.proxy {
        Some(proxy) => format!("{} through {proxy}", transport.server),
        None => transport.server.to_string(),
    };
    ConnectError::TimedOut { route, timeout }
}

pub(crate) fn no_answer(
    transport: &Transport,
    session: &Session,
    error: &AnyError,
) -> ConnectError {
    let (server, cause) = (transport.server.to_string(), root_cause(error));
    if let Some(proxy) = &transport.proxy
        && chain(error).any(|error| error.is::<ProxyFailure>())
    {
        let proxy = proxy.to_string();
        return ConnectError::Proxy {
            server,
            proxy,
            cause,
        };
    }
    let (cause, remedy) = match chain(error).find_map(|error| error.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(error)) => {
            let (problem, remedy) = certificate_problem(error);
            return ConnectError::ServerCertificate {
                server,
                problem,
                remedy,
            };
        }
        Some(rustls::Error::AlertReceived(AlertDescription::CertificateRequired)) => (
            "it demands a client certificate".into(),
            "choose a context whose user has one",
        ),
        Some(rustls::Error::AlertReceived(
            AlertDescription::BadCertificate
            | AlertDescription::CertificateExpired
            | AlertDescription::CertificateUnknown
            | AlertDescription::UnknownCA,
        )) => return unauthorized(transport, session),
        Some(rustls::Error::InvalidMessage(_)) => (
            "it does not speak TLS".into(),
            "check the port of the kubeconfig's server, and whether it should be http://",
        ),
        Some(_) => (format!("TLS failed: {cause}"), USE_KUBECTL_PROXY),
        None if chain(error).any(|error| error.to_string() == "dns error") => (
            "its name does not resolve".into(),
            "check the kubeconfig's server, and whether it needs a VPN",
        ),
        None => (
            cause,
            "check that the cluster is up and that this is the context you mean",
        ),
    };
    ConnectError::Unreachable {
        server,
        cause,
        remedy,
    }
}

/// Explains a 401. The server gives no reason, so this checks whether the credentials have expired.
pub(crate) fn unauthorized(transport: &Transport, session: &Session) -> ConnectError {
    let credentials = &session.credentials;
    let past = |time: &Timestamp| *time <= Timestamp::now();
    let certificate_end = credentials.identity.as_ref().and_then(|id| id.not_after());
    let mut remedy = "log in again or fetch a new kubeconfig";
    let reason = if let Some(time) = credentials.token_expiry().filter(past) {
        format!("the token expired at {time}")
    } else if let Some(time) = certificate_end.filter(past) {
        format!("the client certificate expired at {time}")
    } else if credentials.authorization.is_some() || credentials.identity.is_some() {
        "the credentials are expired, revoked or meant for another cluster".into()
    } else if transport.server.is_https() {
        "the context has no credentials".into()
    } else {
        remedy = "use https:// in the kubeconfig's server";
        "credentials are never sent over http".into()
    };
    ConnectError::Unauthorized {
        server: transport.server.to_string(),
        reason,
        remedy,
    }
}

fn certificate_problem(error: &CertificateError) -> (String, &'static str) {
    match error {
        // This usually means that the cluster was rebuilt, and its new CA has the old one's name.
        CertificateError::BadSignature => (
            "is not signed by a trusted authority, or uses RSA under 2048 bits".into(),
            "fetch the kubeconfig again, and if only kubectl connects, see docs/collecting.md",
        ),
        CertificateError::UnknownIssuer => (
            "is not signed by a trusted authority".into(),
            "fetch the kubeconfig again, or set its certificate-authority to the cluster's",
        ),
        // rustls has no error variant for this case.
        CertificateError::Other(other) if other.to_string().contains("CaUsedAsEndEntity") => (
            "is marked as an authority's, not a server's".into(),
            "set the kubeconfig's certificate-authority to that very certificate",
        ),
        CertificateError::ExpiredContext { not_after, .. } => (
            format!("expired at {}", date(not_after)),
            "renew the cluster's certificates, or correct this machine's clock",
        ),
        CertificateError::NotValidYetContext { not_before, .. } => (
            format!("is not valid before {}", date(not_before)),
            "correct this machine's clock or the cluster's",
        ),
        CertificateError::NotValidForNameContext { presented, .. } if presented.is_empty() => (
            "lists no subject alternative names".into(),
            "have it issued again with the server's name",
        ),
        CertificateError::NotValidForNameContext {
            expected,
            presented,
        } => {
            let names = Vec::from_iter(presented.iter().map(|name| bare_name(name)));
            let (names, expected) = (one_line(&names.join(", ")), expected.to_str());
            (
                format!("is for {names}, not for {expected}"),
                "use one of those as the kubeconfig's server or tls-server-name",
            )
        }
        CertificateError::InvalidPurpose | CertificateError::InvalidPurposeContext { .. } => (
            "is not meant for a server".into(),
            "have it issued again for server authentication",
        ),
        other => (
            format!("cannot be verified ({})", cause_of(other)),
            USE_KUBECTL_PROXY,
        ),
    }
}

fn cause_of(error: &CertificateError) -> String {
    match error {
        CertificateError::UnsupportedSignatureAlgorithmContext { .. }
        | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            "its signature algorithm is not supported".into()
        }
        CertificateError::Other(other) => cause(other),
        other => one_line(&other.to_string()),
    }
}

/// Extracts the name from rustls's `DnsName("a.b")` or `IpAddress(192.0.2.1)`.
fn bare_name(name: &str) -> &str {
    let inner = name.split_once('(').map_or(name, |(_, inner)| inner);
    inner.trim_matches(['"', ')'])
}

fn date(time: &UnixTime) -> Timestamp {
    let seconds = i64::try_from(time.as_secs()).unwrap_or(i64::MAX);
    Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX)
}
