//! What a gpu-gather plugin depends on.
//!
//! A plugin names what to collect and where it goes. The host does the work in the background,
//! streams the bytes to disk, and records every failure, so most plugins handle no errors.
//!
//! ```no_run
//! use gather_sdk::{File, Log, Query, Result};
//!
//! gather_sdk::collector!(collect);
//!
//! fn collect() -> Result {
//!     let pods = Query::new("pods").in_target();
//!     pods.save_yaml("acme/pods.yaml");
//!     for pod in pods.fetch().pods()? {
//!         let file = File::create(&format!("acme/{}.log", pod.name));
//!         Log::of(&pod.name, &pod.default_container).save_to(file.section());
//!         file.close();
//!     }
//!     Ok(())
//! }
//! ```

pub mod analysis;
mod entry;
pub mod exec;
mod files;
mod jobs;
mod logs;
mod objects;
pub mod pod_logs;
pub mod ports;
pub mod report;

pub use bindings::gather::plugin::jobs::{Failure, Job};
pub use bindings::gather::plugin::objects::{Container, Node, Pod};
#[doc(hidden)]
pub use entry::run_collector;
pub use entry::{Error, Result};
pub use files::{File, Sink};
pub use jobs::{Queue, pause};
pub use logs::{Log, changed_pods, companion_pods};
pub use objects::{Listing, Query};
pub use serde_json::Value;

/// The WIT package as it is, for what the wrappers do not cover.
#[allow(unsafe_code, clippy::undocumented_unsafe_blocks)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "collector",
        pub_export_macro: true,
        default_bindings_module: "gather_sdk::bindings",
    });
}

use bindings::gather::plugin as host;
