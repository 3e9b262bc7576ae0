//! Gets the user's credentials from the kubeconfig, a file, an exec plugin or an OIDC issuer.
//!
//! kube's authentication cannot be used. It prefers `token` to `tokenFile`, which is the reverse of
//! kubectl. It runs exec plugins with no time limit, and keeps a revoked token until it expires. It
//! does not save a rotated OIDC refresh token, which logs the user out of kubectl.

mod exec;
mod oidc;
mod source;
mod stored;
mod value;
mod write_back;

pub(crate) use source::Source;
pub(crate) use value::Credentials;
