//! `--replay`: answers plugins from an earlier bundle, and records what a later replay will need.

mod answers;
mod lists;
mod outline;
pub(crate) mod record;
mod scope;

pub use answers::Replay;
