//! Adapts to the name that the binary was started under: `gather`, the kubectl plugin, or the
//! program that `oc adm must-gather` runs.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::Command;
use clap::builder::StyledStr;

/// `oc adm must-gather` runs this path.
const MUST_GATHER_PROGRAM: &str = "/usr/bin/gather";
/// kubectl turns the underscore into a hyphen.
const KUBECTL_PROGRAM: &str = "kubectl-gpu_gather";
const KUBECTL_COMMAND: &str = "kubectl gpu-gather";

static PROGRAM: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::args_os().next().unwrap_or_default().into());

pub(crate) fn is_must_gather() -> bool {
    *PROGRAM == Path::new(MUST_GATHER_PROGRAM)
}

fn is_kubectl_plugin() -> bool {
    PROGRAM.ends_with(KUBECTL_PROGRAM)
}

/// Rewrites `gather` to `kubectl gpu-gather` in a message when running as the kubectl plugin,
/// because krew puts no `gather` on the user's `PATH`.
pub(crate) fn as_typed(advice: &str) -> Cow<'_, str> {
    if !is_kubectl_plugin() {
        return advice.into();
    }
    let places = ["`gather ", "`gather`", "run: gather ", "&& gather "];
    let rename =
        |text: String, place: &&str| text.replace(place, &place.replace("gather", KUBECTL_COMMAND));
    places.iter().fold(advice.to_owned(), rename).into()
}

/// Applies [`as_typed`] to all help text.
pub(crate) fn with_help_as_typed(command: Command) -> Command {
    match is_kubectl_plugin() {
        true => reworded(command).bin_name(KUBECTL_COMMAND),
        false => command,
    }
}

fn reworded(mut command: Command) -> Command {
    let reword = |text: &StyledStr| as_typed(&text.to_string()).into_owned();
    if let Some(about) = command.get_about().map(reword) {
        command = command.about(about);
    }
    let command = command.mut_args(|argument| match argument.get_help().map(reword) {
        Some(help) => argument.help(help),
        None => argument,
    });
    command.mut_subcommands(reworded)
}
