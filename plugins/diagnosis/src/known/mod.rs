//! Known failures: what the catalogue's rules match, and whether each match is still current.

mod boots;
mod messages;
mod rule_match;
mod select;
mod still_current;
mod xids;

pub(crate) use select::faults;
