//! Looks through the nested errors that hyper, rustls and the operating system return.

use std::error::Error;
use std::io;

use crate::text::cause;

pub(crate) type AnyError = dyn Error + 'static;

/// Returns the message of the innermost error.
pub(crate) fn root_cause(error: &AnyError) -> String {
    cause(chain(error).last().unwrap_or(error))
}

/// Whether the peer closed the connection early. This is worth a retry, because it also happens
/// when a server behind a load balancer restarts.
pub(crate) fn was_dropped(error: &AnyError) -> bool {
    use io::ErrorKind::{ConnectionReset, UnexpectedEof};
    chain(error).any(|error| {
        let kind = error.downcast_ref().map(io::Error::kind);
        matches!(kind, Some(ConnectionReset | UnexpectedEof))
            || error
                .downcast_ref()
                .is_some_and(hyper::Error::is_incomplete_message)
    })
}

/// Yields `error` and then its causes, from the outermost to the innermost.
pub(crate) fn chain(error: &AnyError) -> impl Iterator<Item = &AnyError> {
    std::iter::successors(Some(error), |&error| {
        // `io::Error::source` would skip the wrapped error, which is where rustls puts its own.
        match error.downcast_ref::<io::Error>() {
            Some(error) => error.get_ref().map(|inner| inner as &AnyError),
            None => error.source(),
        }
    })
}
