//! An HTTP URL that displays only its origin, because its path or query may hold a signed token.

use std::fmt;
use std::net::IpAddr;

use url::{Host, Url};

#[derive(Clone)]
pub(crate) struct Address(Url);

impl Address {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        Self::checked(Url::parse(text).ok()?)
    }

    /// Resolves a path or a `Location` header against this address.
    pub(crate) fn join(&self, location: &str) -> Option<Self> {
        Self::checked(self.0.join(location).ok()?)
    }

    /// Accepts only `http` and `https` URLs without a login.
    fn checked(url: Url) -> Option<Self> {
        let has_login = !url.username().is_empty() || url.password().is_some();
        (matches!(url.scheme(), "http" | "https") && !has_login).then_some(Self(url))
    }

    /// Adds parameters after any that the query already has.
    pub(crate) fn with_query(mut self, pairs: &[(&str, &str)]) -> Self {
        self.0.query_pairs_mut().extend_pairs(pairs);
        self
    }

    /// Returns the whole URL, which must not be printed.
    pub(crate) fn full(&self) -> &str {
        self.0.as_str()
    }

    pub(crate) fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// Does not resolve names, because whoever controls a name can point it anywhere.
    pub(crate) fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => IpAddr::V6(ip).to_canonical().is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }

    pub(crate) fn same_origin(&self, other: &Self) -> bool {
        self.0.origin() == other.0.origin()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.origin().ascii_serialization())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_keeps_the_origin_only_with_the_same_scheme_host_and_port() {
        let registry = Address::parse("https://registry.test/v2/").unwrap();
        for (location, same) in [
            ("uploads/1?next=http://other.test", true),
            ("https://REGISTRY.test:443/blob", true),
            ("http://registry.test:443/blob", false),
            ("//registry.test:5000/blob", false),
            ("https://registry.test.other.test/blob", false),
        ] {
            let next = registry.join(location).unwrap();
            assert_eq!(next.same_origin(&registry), same, "{location}");
        }
        for location in ["file:///blob", "https://ada:secret@registry.test/"] {
            assert!(registry.join(location).is_none(), "{location}");
        }
    }

    #[test]
    fn a_signed_query_is_sent_unchanged_and_never_shown() {
        let upload = Address::parse("https://store.test:8443/up?sig=a%2Fb+c=").unwrap();
        let upload = upload.with_query(&[("digest", "1")]);
        assert!(upload.full().ends_with("/up?sig=a%2Fb+c=&digest=1"));
        assert_eq!(upload.to_string(), "https://store.test:8443");
    }
}
