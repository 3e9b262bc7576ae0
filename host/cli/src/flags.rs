//! Flags and value parsers that several verbs share.
//!
//! The verbs are listed in `verbs/mod.rs`, and each declares its own flags. clap prints doc
//! comments as help text, even one on a struct, so notes for developers go in plain comments.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, ValueEnum};

#[derive(Args)]
pub(crate) struct PackingFlags {
    /// Also replace the names of nodes and tenants, addresses, account IDs and serial numbers;
    /// DIR.mapping.json undoes it
    #[arg(long)]
    pub(crate) anonymize: bool,
    /// Keep the archive below this size, first dropping healthy nodes' large files and the oldest
    /// log lines
    #[arg(long, value_name = "SIZE", value_parser = size, conflicts_with = "no_archive")]
    pub(crate) max_size: Option<ByteSize>,
    /// Write only the folder
    #[arg(long)]
    pub(crate) no_archive: bool,
}

impl PackingFlags {
    pub(crate) const FOLDER_ONLY: Self = Self {
        anonymize: false,
        max_size: None,
        no_archive: true,
    };
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    // Cap it at a year, so that adding it to a time cannot overflow.
    let year = Duration::from_secs(365 * 24 * 3600);
    let parsed = humantime::parse_duration(text)
        .ok()
        .filter(|d| !d.is_zero());
    parsed
        .map(|d| d.min(year))
        .ok_or("write a time above zero with its unit, such as 30s or 1h30m")
}

pub(crate) fn size(text: &str) -> Result<ByteSize, &'static str> {
    let parsed = text.parse().ok().filter(|size: &ByteSize| size.0 > 0);
    parsed.ok_or("write a size above zero, such as 500MB or 2GiB")
}

#[derive(Args)]
pub(crate) struct PolicyFlag {
    /// The site's policy; /etc/gpu-gather/policy.toml holds as well [default:
    /// ~/.config/gpu-gather/policy.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
}
