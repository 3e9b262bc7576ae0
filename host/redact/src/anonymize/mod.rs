//! Replaces what identifies a site with stand-ins, the same ones everywhere.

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
