//! The verbs of `gather plugin`. None of them runs a plugin.

mod approve;
mod build;
mod diff;
mod inspect;
mod new;
mod pull;
mod push;

use anyhow::Result;
use clap::Subcommand;

use crate::exit::Exit;

#[derive(Subcommand)]
pub(crate) enum Verb {
    /// List the plugins that a run would use
    List(inspect::ListFlags),
    /// Show a plugin's digest, signer, permissions and settings
    Inspect(inspect::Flags),
    /// Show how permissions differ between two plugins, or from what a policy approves
    Diff(diff::Flags),
    /// Pin a plugin's digest and permissions in a policy
    Approve(approve::Flags),
    /// Start a new plugin in a folder of its name
    New(new::Flags),
    /// Build the plugin in the present folder
    Build(build::Flags),
    /// Store a plugin and its signature in an OCI registry
    Push(push::Flags),
    /// Fetch a plugin and its signature from an OCI registry
    Pull(pull::Flags),
}

pub(crate) fn run(verb: Verb) -> Result<Exit> {
    match verb {
        Verb::List(flags) => inspect::run_list(flags),
        Verb::Inspect(flags) => inspect::run(flags),
        Verb::Diff(flags) => diff::run(flags),
        Verb::Approve(flags) => approve::run(flags),
        Verb::New(flags) => new::run(flags),
        Verb::Build(flags) => build::run(flags),
        Verb::Push(flags) => push::run(flags),
        Verb::Pull(flags) => pull::run(flags),
    }
}
