//! Parses and binds `--pprof-bind-address`, which has the syntax of Go's `net.Listen`.

use std::fmt;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::str::FromStr;

use socket2::{Domain, Socket, Type};

const BACKLOG: i32 = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct BindAddress {
    /// An empty host means all interfaces.
    host: String,
    port: u16,
}

impl BindAddress {
    pub(crate) fn listen(&self) -> io::Result<TcpListener> {
        if self.host.is_empty() {
            return match listen_on((Ipv6Addr::UNSPECIFIED, self.port).into()) {
                // The machine has no IPv6.
                Err(error) if error.kind() != ErrorKind::AddrInUse => {
                    listen_on((Ipv4Addr::UNSPECIFIED, self.port).into())
                }
                result => result,
            };
        }
        // As in Go, try only one address. If 127.0.0.1 is busy, fail instead of binding ::1.
        let found = (self.host.as_str(), self.port).to_socket_addrs()?;
        let preferred = found.min_by_key(SocketAddr::is_ipv6);
        listen_on(preferred.ok_or(ErrorKind::AddrNotAvailable)?)
    }
}

fn listen_on(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

impl FromStr for BindAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let form = "write HOST:PORT, such as 127.0.0.1:6060, or :6060 for all interfaces";
        let (host, port) = text.rsplit_once(':').ok_or(form)?;
        let is_name = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        let host = match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            Some(inner) if inner.parse::<Ipv6Addr>().is_ok() => inner,
            None if host.chars().all(is_name) => host,
            _ => return Err(form),
        };
        Ok(Self {
            host: host.to_owned(),
            port: port.parse().map_err(|_| "a port is a number up to 65535")?,
        })
    }
}

impl fmt::Display for BindAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gos_forms_are_read_and_no_others() {
        for good in [":6060", "127.0.0.1:0", "localhost:6060", "[::1]:6060"] {
            assert_eq!(good.parse::<BindAddress>().unwrap().to_string(), good);
        }
        for bad in ["", "6060", ":", ":65536", "::1:6060", "http://a:1", "[a]:1"] {
            assert!(bad.parse::<BindAddress>().is_err(), "{bad}");
        }
    }
}
