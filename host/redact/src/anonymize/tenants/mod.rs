//! Finds the names of tenants' namespaces, pods and other objects. A tenant is anyone who runs
//! workloads on the cluster.
//!
//! `scanner` collects mentions of names, `ownership` decides which of them to replace, and
//! `context` handles the names that are also ordinary words.

mod context;
mod fields;
mod mention;
mod ownership;
mod pairs;
mod scanner;

pub(super) use context::NameContext;
pub(super) use ownership::Mentions;
pub(super) use scanner::Scanner;
