//! What the host knows about GPUs in a cluster: NVIDIA's labels, resources and container names, and
//! the rules that read them. These are pure functions of objects, and make no requests.
//!
//! | file | question |
//! |---|---|
//! | `operator` | How is the GPU Operator recognized, and what is it called? |
//! | `nodes` | Which nodes have GPUs, and which are sick? |
//! | `workloads` | Which pods use a GPU, and so make their node busy? |
//! | `changes` | Is a node's driver or MIG layout being changed right now? |
//! | `ways` | Through which pods does a command reach a node or its driver? |
//!
//! What to collect from a GPU and what it means is the business of plugins.

mod changes;
mod nodes;
pub mod operator;
pub mod ways;
mod workloads;

pub(crate) use changes::{driver_change, is_driver_pod, node_change};
pub(crate) use nodes::sick_nodes;
pub use nodes::{is_gpu_node, kind_of_hardware};
pub use workloads::asks_for_gpu;
pub(crate) use workloads::is_running_workload;
