//! `gather serve`: lets kubectl read a bundle.

use std::io::{Write, stderr};
use std::path::{Path, PathBuf};

use anyhow::Result;
use gather_policy::shell_line;
use gather_serve::{Server, Snapshot};
use tokio::signal::unix::{SignalKind, signal};

use crate::console::{counted, printable, result};
use crate::exit::Exit;

const MOST_FAULTS_SHOWN: usize = 5;

#[derive(clap::Args)]
#[command(after_help = "It prints a line to paste into another shell, and serves until Ctrl-C.")]
pub(crate) struct Flags {
    /// A bundle's folder, .tar.gz or .zip; must-gather.sh's will do
    bundle: PathBuf,
}

pub(crate) fn run(flags: Flags) -> Result<Exit> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        // The handlers are installed before there is a kubeconfig to remove. A closed terminal
        // sends SIGHUP.
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = signal(SignalKind::hangup())?;
        tokio::select! {
            outcome = serve(&flags.bundle) => return outcome,
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
        Ok(Exit::Success)
    });
    // Do not wait for a client that has stopped reading, or for a bundle that is still loading.
    runtime.shutdown_background();
    outcome
}

async fn serve(bundle: &Path) -> Result<Exit> {
    let path = bundle.to_owned();
    let snapshot = tokio::task::spawn_blocking(move || Snapshot::open(&path)).await??;
    print_contents(bundle, &snapshot);
    let server = Server::start(snapshot).await?;
    print_status(&format!(
        "Serving on {} until Ctrl-C. In another shell:",
        server.address()
    ));
    let kubeconfig = server.kubeconfig().to_string_lossy();
    result(&format!("export KUBECONFIG={}", shell_line([&*kubeconfig])));
    match server.run().await {}
}

fn print_contents(bundle: &Path, snapshot: &Snapshot) {
    for fault in snapshot.faults.iter().take(MOST_FAULTS_SHOWN) {
        print_status(&format!("warning: {fault}"));
    }
    if let more @ 1.. = snapshot.faults.len().saturating_sub(MOST_FAULTS_SHOWN) {
        print_status(&format!("warning: likewise {}", counted(more, "more file")));
    }
    let contents = snapshot.contents().into_iter();
    let contents = Vec::from_iter(contents.map(|(kind, count)| format!("{kind} ({count})")));
    let (bundle, time) = (bundle.display(), snapshot.time);
    print_status(&format!(
        "{bundle}, as of {time:.0}, holds: {}.",
        contents.join(", ")
    ));
}

/// Prints to stderr, so that stdout has only the line to paste.
fn print_status(line: &str) {
    let _ = writeln!(stderr(), "{}", printable(line));
}
