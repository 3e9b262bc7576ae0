//! Helpers for Kubernetes objects, shared by the host and the plugins.
//!
//! The crate has no I/O and no clock, so it also runs inside a plugin. Objects are plain
//! [`serde_json::Value`]s, and times are Unix seconds.
//!
//! ```
//! use gather_kube::{Json, LabelSelector, Quantity, age, object};
//!
//! let node = serde_json::json!({
//!     "metadata": {"labels": {"pool": "a100"}, "creationTimestamp": "1970-01-01T00:00:00Z"},
//!     "status": {"capacity": {"nvidia.com/gpu": "8"}},
//! });
//! let gpus = node["status"]["capacity"]["nvidia.com/gpu"].text();
//! assert_eq!(Quantity::parse_or_zero(gpus).units(), 8);
//! assert_eq!(age::format(node.at("metadata.creationTimestamp").time(), 330), "5m30s");
//! assert!(!object::is_ready(&node));
//! assert!(LabelSelector::parse("pool in (a100, h100)").unwrap().matches_object(&node));
//! ```

pub mod age;
mod json;
pub mod object;
mod quantity;
mod selector;
pub mod time;

pub use json::Json;
pub use quantity::Quantity;
pub use selector::{InvalidSelector, LabelSelector};
