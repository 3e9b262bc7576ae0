//! TLS that accepts the same certificates as kubectl, and makes the same checks.
//!
//! kube uses the checks of rustls unchanged, and those refuse two things that real clusters have:
//! X.509 version 1 client certificates, and a self-signed server certificate marked as a CA.

mod config;
mod crypto;
mod identity;
mod trust;

pub(crate) use config::{ServerTls, client_config};
pub(crate) use identity::Identity;
pub(crate) use trust::Trust;
