//! `gather completions`, and the man pages of a release.

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::{Result, anyhow};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::exit::Exit;
use crate::flags::Cli;

pub(crate) fn completions(shell: Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "gather", &mut script);
    let written = stdout().write_all(&script);
    written.map_err(|cause| anyhow!("cannot write the completions ({cause})"))?;
    Ok(Exit::Success)
}

pub(crate) fn man_pages(folder: &Path) -> Result<Exit> {
    let written = clap_mangen::generate_to(Cli::command(), folder);
    written.map_err(|cause| anyhow!("cannot write into {} ({cause})", folder.display()))?;
    Ok(Exit::Success)
}
