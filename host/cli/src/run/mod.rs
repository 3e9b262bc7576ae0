//! The steps of a run.

pub(crate) mod anonymize;
pub(crate) mod connect;
pub(crate) mod diagnose;
pub(crate) mod dry_run;
pub(crate) mod must_gather;
pub(crate) mod output;
pub(crate) mod resume;
pub(crate) mod scope;
pub(crate) mod stop;
pub(crate) mod summary;
pub(crate) mod targets;
