//! A read-only Kubernetes API over a bundle.
//!
//! `load` reads the bundle into a `store` of objects and an index of logs, `api` answers from
//! those, and `server` adds HTTPS. `coverage` and `shortfall` say when an answer may be incomplete.

mod api;
mod coverage;
mod credentials;
mod error;
mod fields;
mod kinds;
mod load;
mod log_index;
mod log_text;
mod reply;
mod scope;
mod server;
mod shortfall;
mod store;
mod table;

pub use error::ServeError;
pub use load::Snapshot;
pub use server::Server;
