//! Known failures: what the catalogue's rules match, and whether each match is still current.

mod boots;
mod currency;
mod messages;
mod rule_match;
mod select;
mod xids;

pub(crate) use select::faults;
