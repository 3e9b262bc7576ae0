//! The URL of a server or a proxy. A login in the URL is stored apart, so that it is never printed.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderValue, Uri};
use percent_encoding::percent_decode_str;

#[derive(Clone)]
pub(crate) struct Address {
    uri: Uri,
    pub(crate) login: Option<Login>,
}

#[derive(Clone)]
pub(crate) struct Login {
    pub(crate) username: String,
    pub(crate) password: String,
}

impl Address {
    pub(crate) fn parse(text: &str, default_scheme: &str) -> Option<Self> {
        let text = text.trim();
        let (scheme, rest) = text.split_once("://").unwrap_or((default_scheme, text));
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (login, host) = match authority.rsplit_once('@') {
            Some((login, host)) => (Some(Login::parse(login)), host),
            None => (None, authority),
        };
        let scheme = scheme.to_ascii_lowercase();
        let uri: Uri = format!("{scheme}://{host}{path}").parse().ok()?;
        // `Uri` ignores a port that is not a number, which would connect to the default port.
        let name = uri.host().filter(|name| !name.is_empty())?;
        let port_is_valid = uri.port().is_some() || host.trim_end_matches(':') == name;
        port_is_valid.then_some(Self { uri, login })
    }

    pub(crate) fn uri(&self) -> &Uri {
        &self.uri
    }

    pub(crate) fn scheme(&self) -> &str {
        self.uri.scheme_str().unwrap_or_default()
    }

    pub(crate) fn is_https(&self) -> bool {
        self.scheme() == "https"
    }

    /// Appends the request's path to this address. The address may have a path of its own, because
    /// gateways such as Rancher serve each cluster under one.
    pub(crate) fn join(&self, request: &Uri) -> Result<Uri, http::uri::InvalidUri> {
        let path = request.path_and_query().map_or("/", |path| path.as_str());
        format!("{self}{path}").parse()
    }
}

/// Returns the port of `uri`, or the default port of its scheme: HTTPS, HTTP or SOCKS.
pub(super) fn port(uri: &Uri) -> u16 {
    uri.port_u16().unwrap_or(match uri.scheme_str() {
        Some("https") => 443,
        Some("http") => 80,
        _ => 1080,
    })
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let authority = self.uri.authority().map_or("", |host| host.as_str());
        let path = self.uri.path().trim_end_matches('/');
        write!(f, "{}://{authority}{path}", self.scheme())
    }
}

impl Login {
    fn parse(text: &str) -> Self {
        let (username, password) = text.split_once(':').unwrap_or((text, ""));
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        Self {
            username: decode(username),
            password: decode(password),
        }
    }

    pub(crate) fn basic_header(&self) -> HeaderValue {
        let encoded = STANDARD.encode(format!("{}:{}", self.username, self.password));
        let mut header =
            HeaderValue::try_from(format!("Basic {encoded}")).expect("base64 fits in a header");
        header.set_sensitive(true);
        header
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> Option<String> {
        Address::parse(text, "https").map(|address| address.to_string())
    }

    #[test]
    fn an_address_is_shown_without_login_or_query() {
        for (text, expected) in [
            ("HTTPS://api.test:6443/", "https://api.test:6443"),
            ("api.test:6443", "https://api.test:6443"),
            ("http://[::1]:8080", "http://[::1]:8080"),
            (
                "https://me:p@ss@api.test/k8s/c-1/?t=x",
                "https://api.test/k8s/c-1",
            ),
        ] {
            assert_eq!(shown(text).as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_broken_address_is_refused() {
        for text in [
            "",
            "https://",
            "https://:1",
            "https://a:64x3",
            "a:70000",
            "a b",
        ] {
            assert_eq!(shown(text), None, "{text}");
        }
    }
}
