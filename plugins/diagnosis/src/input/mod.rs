//! Reads a bundle into a [`Cluster`]. Each part comes from the most reliable file that has it.

mod cluster;
mod controllers;
mod events;
mod files;
mod load;
mod node_text;
mod nodes;
mod pod_text;
mod pods;
mod read;
pub(crate) mod time;
mod workloads;

pub(crate) use cluster::Cluster;
pub(crate) use controllers::{Condition, Resource};
pub(crate) use events::Event;
pub(crate) use files::{File, Kind};
pub(crate) use load::load;
pub(crate) use nodes::{Node, Property};
pub(crate) use pods::{Container, Phase, Pod};
pub(crate) use read::{Fact, Location, each_line, each_line_between, each_object, split_key_value};
