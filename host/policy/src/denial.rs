//! The host's answer to a call that a plugin may not make.

/// Says why the call is not allowed, in words for the bundle's list of problems.
#[derive(Clone, Debug, thiserror::Error, PartialEq, Eq)]
#[error("{0}")]
pub struct Denial(pub String);
