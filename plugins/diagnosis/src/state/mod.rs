//! Checks of the status that objects and `nvidia-smi` report.

mod containers;
mod controllers;
mod drivers;
mod gpus;
pub(crate) mod holders;
mod nodes;
mod sources;
mod stack;
pub(crate) mod upgrades;
mod workloads;

pub(crate) use containers::trouble;
pub(crate) use stack::excuse_nodes_without_gpus;

use crate::fault::Fault;
use crate::input::Cluster;
use crate::scan::Scan;

pub(crate) fn add_faults(cluster: &Cluster, scan: &Scan, faults: &mut Vec<Fault>) {
    gpus::add_faults(cluster, scan, faults);
    nodes::add_faults(cluster, faults);
    upgrades::add_faults(cluster, faults);
    containers::add_faults(cluster, faults);
    drivers::add_faults(cluster, faults);
    controllers::add_faults(cluster, faults);
    stack::add_faults(cluster, faults);
    workloads::add_faults(cluster, faults);
}
