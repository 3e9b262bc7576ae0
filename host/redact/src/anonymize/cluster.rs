//! The names by which a user knows the cluster: its API server's host, and the context.

use std::net::IpAddr;

use super::mapping::Tables;
use super::nodes::StandIn;
use crate::text::is_one_of;

/// These names identify nobody, and replacing them everywhere would spoil the evidence.
const COMMON: &str = "admin cluster context default development kubernetes kubernetes.default \
    kubernetes.default.svc kubernetes.default.svc.cluster.local local localhost main master \
    nvidia openshift prod production staging test";

const SHORTEST_WORD: usize = 4;

pub(super) fn names<'a>(server: &'a str, context: Option<&'a str>) -> Vec<(&'a str, StandIn)> {
    let host = host_name(server).map(|host| (host, Tables::domain as StandIn));
    let context = context.map(|name| (name, Tables::context as StandIn));
    let is_identifying =
        |name: &str| name.len() >= SHORTEST_WORD && !is_one_of(name.as_bytes(), COMMON);
    let names = host.into_iter().chain(context);
    names.filter(|(name, _)| is_identifying(name)).collect()
}

/// Returns the URL's host, unless it is an IP address, which `addresses.rs` handles.
fn host_name(url: &str) -> Option<&str> {
    let (_, rest) = url.split_once("://")?;
    let host = rest.split([':', '/']).next()?;
    (!host.starts_with('[') && host.parse::<IpAddr>().is_err()).then_some(host)
}
