//! Replaces what identifies a site with stand-ins such as `anon-node-0001`. The same original gets
//! the same stand-in in every file.
//!
//! There are two passes. `learner` reads all files to find names, and `replacer` then rewrites
//! them. Most other modules each recognize one kind of identity.

mod addresses;
mod anonymizer;
mod cloud;
mod cluster;
mod dashed;
mod domains;
mod emails;
mod host_names;
mod learner;
mod mapping;
mod names;
mod node_names;
mod nodes;
mod paths;
mod replacer;
mod serials;
mod state;
mod tenants;
mod versions;
mod vocabulary;

pub use anonymizer::Anonymizer;
pub use mapping::Mapping;
pub use node_names::NodeNames;
