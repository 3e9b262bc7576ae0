//! `gather completions`, and the man pages of a release.

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::{Result, anyhow};
use clap::Command;
use clap_complete::Shell;

use crate::exit::Exit;

pub(crate) fn completions(mut command: Command, shell: Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "gather", &mut script);
    let written = stdout().write_all(&script);
    written.map_err(|cause| anyhow!("cannot write the completions ({cause})"))?;
    Ok(Exit::Success)
}

pub(crate) fn man_pages(command: Command, folder: &Path) -> Result<Exit> {
    let written = clap_mangen::generate_to(command, folder);
    written.map_err(|cause| anyhow!("cannot write into {} ({cause})", folder.display()))?;
    Ok(Exit::Success)
}
