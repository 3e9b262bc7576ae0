//! `gather`: collects diagnostics for GPUs on Kubernetes through sandboxed plugins.

mod console;
mod exit;
mod flags;
mod invocation;
mod memory;
mod plugins;
mod run;
mod verbs;
mod vetting;

use std::process::ExitCode;

use crate::flags::{Cli, Verb};

fn main() -> ExitCode {
    memory::be_frugal();
    let cli = Cli::read();
    let outcome = match cli.verb.unwrap_or(Verb::Run(cli.run)) {
        Verb::Run(flags) => verbs::run::run(*flags),
        Verb::Analyze(flags) => verbs::analyze::run(flags),
        Verb::Serve(flags) => verbs::serve::run(flags),
        Verb::Verify { bundle } => verbs::verify::run(&bundle),
        Verb::Export(flags) => verbs::export::run(&flags),
        Verb::Merge(flags) => verbs::merge::run(&flags),
        Verb::Rbac(flags) => verbs::rbac::run(flags),
        Verb::Plugin(verb) => verbs::plugin::run(verb),
        Verb::Completions { shell } => verbs::manual::completions(shell),
        Verb::ManPages { folder } => verbs::manual::man_pages(&folder),
    };
    outcome.unwrap_or_else(exit::report).into()
}
