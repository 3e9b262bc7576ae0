//! The text of `kubectl describe` 1.34 for pods, DaemonSets and nodes.
//!
//! There is no clock and no I/O here, so the crate runs inside a plugin. The caller passes
//! objects as the API server returned them, and the time. Times print in UTC. A field that is
//! missing or has the wrong type reads as empty.
//!
//! ```
//! let pod = serde_json::json!({"metadata": {"name": "driver", "namespace": "gpu-operator"}});
//! let text = gather_describe::pod(&pod, None, 1_767_225_600);
//! assert!(text.starts_with("Name:            driver\nNamespace:       gpu-operator\n"));
//! ```

mod allocation;
mod container;
mod daemon_set;
mod environment;
mod events;
mod go_format;
mod metadata;
mod node;
mod page;
mod pod;
mod scheduling;
mod sort;
mod volume;
mod volume_kinds;

pub use allocation::{NodeContainer, NodePod, Role};
pub use daemon_set::{DaemonSetPods, PodCounts, daemon_set};
pub use events::Events;
pub use node::{NodeContext, node};
pub use pod::pod;
