//! The host's side of the WIT package, with one file for each interface. Every call is checked
//! against the plugin's manifest here.

// The generated bindings re-export the types of resources, which must therefore be `pub`.
#![allow(unreachable_pub)]

mod bindings;
mod exec;
mod files;
mod jobs;
mod logs;
mod objects;
mod ports;
mod report;
mod resources;
mod summaries;

pub(crate) use bindings::{Collector, CollectorPre};
