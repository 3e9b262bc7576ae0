//! `gather plugin new`: creates a folder with a small working collector, the SDK and the WIT files.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use gather_build::{BuildError, new_plugin};

use crate::console;
use crate::exit::{Exit, Usage};

const KIT: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/authors_kit.rs"));

#[derive(Args)]
pub(crate) struct Flags {
    /// The name of the plugin and of its folder: lower-case letters, digits and hyphens
    name: String,
}

pub(crate) fn run(Flags { name }: Flags) -> Result<Exit> {
    match new_plugin(Path::new(&name), &name, KIT) {
        Err(BuildError::Name(fault)) => return Err(Usage(fault).into()),
        other => other?,
    }
    console::result(&format!(
        "Created {name}/. Its permissions are in plugin.toml and its code is in src/lib.rs."
    ));
    console::advice(&format!("Next: cd {name} && gather plugin build"));
    Ok(Exit::Success)
}
