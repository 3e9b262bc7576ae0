//! Pushes plugins to OCI registries and pulls them back.
//!
//! This crate makes the few registry requests itself, with ureq. The `oci-client` crate (0.18)
//! would break guarantees that the tests check, and its HTTP client cannot be replaced or
//! configured to keep them. It reads manifests and error bodies of any size, follows redirects from
//! HTTPS to HTTP, sends the password to a token server on plain HTTP, and cannot use identity
//! tokens.

mod address;
mod artifact;
mod credential;
mod digest;
mod docker_config;
mod error;
mod explain;
mod files;
mod helper;
mod layout;
mod login;
mod network;
mod options;
mod reference;
mod repository;
mod tls;
mod transfer;

pub use artifact::{Artifact, signature_path};
pub use error::RegistryError;
pub use options::Options;
pub use reference::Reference;
pub use transfer::{pull, push};
