//! Asks the user whether to run a plugin that is not built in, when there is no policy.

use std::io::{IsTerminal, Write, stderr, stdin};

use anyhow::{Result, bail};

use super::advice::approve_command;
use super::describe;
use crate::console::printable;
use crate::plugins::Loaded;

pub(super) fn ask(loaded: &Loaded) -> Result<()> {
    let (plugin, quoted) = (loaded.argument(), loaded.quoted());
    let approve = approve_command(&quoted, None);
    if !stdin().is_terminal() || !stderr().is_terminal() {
        bail!(
            "{plugin} may not run: no policy approves it and there is no terminal to ask on; \
             vet it with `gather plugin inspect {quoted}`, then run: {approve}"
        );
    }
    let lines = describe::plugin(loaded, &[]);
    let text: String = lines.iter().map(|line| printable(line) + "\n").collect();
    // Repeat a summary in the question, because a plugin can push its permissions off the screen.
    let (name, summary) = (loaded.plugin.name(), describe::permission_summary(loaded));
    write!(stderr(), "{text}\nRun {name} once, with {summary}? [y/N] ")?;
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
        bail!("{plugin} was not confirmed, so nothing ran; leave it out, or run: {approve}");
    }
    Ok(())
}
