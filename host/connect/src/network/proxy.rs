//! Chooses the proxy for a server by the rules of Go, and so of kubectl and Docker.

use std::fmt;
use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

use super::address::{self, Address};
use crate::kubeconfig::Cluster;
use crate::{ConnectError, Environment};

#[derive(Clone)]
pub(crate) struct Proxy {
    pub(crate) address: Address,
    /// The field or variable that set the proxy. Errors name it, as users often forget it is set.
    setting: &'static str,
}

impl Proxy {
    /// A cluster's `proxy-url` is always used, whatever `NO_PROXY` says.
    pub(crate) fn for_cluster(
        cluster: &Cluster,
        server: &Address,
        environment: &Environment,
    ) -> Result<Option<Self>, ConnectError> {
        let Some(url) = cluster.proxy_url.given() else {
            return Self::from_environment(server, environment);
        };
        let subject = format!("the proxy-url of {}", cluster.origin.subject);
        Self::parse(url, "proxy-url", &subject).map(Some)
    }

    pub(crate) fn from_environment(
        server: &Address,
        environment: &Environment,
    ) -> Result<Option<Self>, ConnectError> {
        proxy_variable(server.uri(), environment)
            .map(|(name, url)| Self::parse(url, name, name))
            .transpose()
    }

    fn parse(url: &str, setting: &'static str, subject: &str) -> Result<Self, ConnectError> {
        Address::parse(url, "http")
            .filter(|proxy| matches!(proxy.scheme(), "http" | "https" | "socks5" | "socks5h"))
            .map(|address| Self { address, setting })
            .ok_or_else(|| {
                let remedy = "write it as http://, https:// or socks5://HOST:PORT";
                ConnectError::setting(subject, "is not a valid proxy address", remedy)
            })
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the proxy {} from {}", self.address, self.setting)
    }
}

/// Returns the name and value of the environment variable that sets the proxy for `server`.
///
/// Returns `None` if no variable is set, if `NO_PROXY` lists the server, or for loopback.
pub fn proxy_variable<'a>(
    server: &Uri,
    environment: &'a Environment,
) -> Option<(&'static str, &'a str)> {
    let first_set = |names: [&'static str; 2]| {
        let mut names = names.into_iter();
        names.find_map(|name| Some((name, environment.variable(name)?)))
    };
    let proxy = first_set(match server.scheme_str() {
        Some("https") => ["HTTPS_PROXY", "https_proxy"],
        _ => ["HTTP_PROXY", "http_proxy"],
    });
    let exceptions = first_set(["NO_PROXY", "no_proxy"]).map_or("", |(_, list)| list);
    proxy.filter(|_| !is_exempt(server, exceptions))
}

fn is_exempt(server: &Uri, exceptions: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let (host, server_port) = (host.to_ascii_lowercase(), address::port(server));
    let ip = host.parse::<IpAddr>().ok().map(|ip| ip.to_canonical());
    if host == "localhost" || ip.is_some_and(|ip| ip.is_loopback()) {
        return true;
    }
    let exceptions = exceptions.to_ascii_lowercase();
    exceptions.split(',').map(str::trim).any(|entry| {
        if let Ok(network) = entry.parse::<IpNet>() {
            return ip.is_some_and(|ip| network.contains(&ip));
        }
        let (pattern, port) = split_port(entry);
        let host_matches = match ip {
            Some(ip) => pattern.parse() == Ok(ip),
            None => domain_matches(&host, pattern),
        };
        entry == "*" || (host_matches && port.is_none_or(|port| port.parse() == Ok(server_port)))
    })
}

fn split_port(entry: &str) -> (&str, Option<&str>) {
    match entry.rsplit_once(':') {
        Some((host, port)) if entry.parse::<IpAddr>().is_err() => {
            (host.trim_matches(['[', ']']), Some(port))
        }
        _ => (entry, None),
    }
}

/// `a.b` covers itself and its subdomains; `.a.b` and `*.a.b` cover only the subdomains.
fn domain_matches(host: &str, pattern: &str) -> bool {
    match pattern.strip_prefix("*.").or(pattern.strip_prefix('.')) {
        Some(domain) => host.ends_with(&format!(".{domain}")),
        None => !pattern.is_empty() && (host == pattern || host.ends_with(&format!(".{pattern}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, exceptions, exempt) in [
            ("api.corp.test", "", false),
            ("api.corp.test", "other, *", true),
            ("api.corp.test", " ,CORP.test,", true),
            ("api.corp.test", ".corp.test", true),
            ("api.corp.test", "*.corp.test", true),
            ("corp.test", "corp.test", true),
            ("corp.test", ".corp.test", false),
            ("megacorp.test", "corp.test", false),
            ("corp.test", "corp.test:443", true),
            ("corp.test:6443", "corp.test:443", false),
            ("192.0.2.7:6443", "192.0.2.0/24", true),
            ("192.0.2.7:6443", "192.0.2.128/25", false),
            ("192.0.2.7:6443", "192.0.2.7:6443", true),
            ("192.0.2.7:6443", "2.7", false),
            ("[2001:db8::1]:6443", "2001:db8::1", true),
            ("[2001:db8::1]:6443", "[2001:db8::1]:6443", true),
            ("[2001:db8::1]:6443", "2001:db8::/32", true),
            ("localhost:6443", "", true),
            ("127.8.8.8", "", true),
            ("[::1]", "", true),
        ] {
            let address = Address::parse(server, "https").unwrap();
            assert_eq!(
                is_exempt(address.uri(), exceptions),
                exempt,
                "{server} in {exceptions:?}"
            );
        }
    }
}
