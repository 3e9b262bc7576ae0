//! Opens HTTP connections to a server, directly or through a proxy.
//!
//! kube's connector cannot be used. It accepts no custom certificate verifier (see `tls`), and
//! sends no login to a SOCKS proxy. Its choice of proxy also differs from kubectl's: it ignores
//! `HTTP_PROXY`, and lets `NO_PROXY` override a cluster's `proxy-url`.

mod address;
mod pool;
mod proxy;

pub(crate) use address::{Address, Login};
pub(crate) use pool::{AGENT, Pool, ProxyFailure, pool};
pub(crate) use proxy::Proxy;
pub use proxy::proxy_variable;
