//! The steps of a run, which `verbs/run.rs` calls in order. Other verbs reuse `diagnose`,
//! `packing` and `summary`.

pub(crate) mod connect;
pub(crate) mod diagnose;
pub(crate) mod dry_run;
pub(crate) mod flags;
pub(crate) mod must_gather;
pub(crate) mod options;
pub(crate) mod output;
pub(crate) mod packing;
pub(crate) mod resume;
pub(crate) mod scope;
pub(crate) mod stop;
pub(crate) mod summary;
pub(crate) mod targets;
