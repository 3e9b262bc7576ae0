//! The jobs that the host does for a plugin, once its manifest has allowed the call.

pub(crate) mod command;
pub(crate) mod companion;
mod ending;
pub(crate) mod job;
pub(crate) mod log;
pub(crate) mod port;
pub(crate) mod read;
pub(crate) mod scratch;
pub(crate) mod sink;
