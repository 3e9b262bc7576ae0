//! The diagnosis at the end of a run. Whatever goes wrong here, the bundle is still finished.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use gather_bundle::{Bundle, ClusterInfo, FINDINGS, REPORT};
use gather_redact::Redactor;
use gather_report::Diagnosis;
use gather_runtime::{Analysis, Analyzer};
use gather_view::View;
use tokio_util::sync::CancellationToken;

use crate::console;
use crate::plugins::Loaded;

const PLUGIN_TIMEOUT: Duration = Duration::from_secs(300);
/// How soon a stop is noticed.
const POLL: Duration = Duration::from_millis(50);

/// Blocks, and writes findings.json and report.html. Gives up as soon as `stop` is cancelled.
pub(crate) fn run(
    bundle: &Bundle,
    cluster: &ClusterInfo,
    analyzers: Vec<Loaded>,
    redactor: Option<&Redactor>,
    stop: &CancellationToken,
) -> Option<Diagnosis> {
    if analyzers.is_empty() || stop.is_cancelled() {
        return None;
    }
    tracing::info!("Looking for what is wrong");
    let analyzed = analyze_unless_stopped(bundle, analyzers, redactor, stop);
    let mut diagnosis = analyzed.unwrap_or_else(|cause| {
        tracing::warn!("no diagnosis, as {cause}; try `gather analyze` on the bundle");
        None
    })?;

    // There is no manifest yet to say these.
    diagnosis.origin.kubernetes = Some(cluster.version.clone());
    let tool = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"));
    diagnosis.origin.tool = Some(tool.to_owned());
    diagnosis.gaps = gather_runtime::gaps(bundle.problems());

    let json = gather_report::json(&diagnosis);
    for (path, content) in [(FINDINGS, json), (REPORT, gather_report::html(&diagnosis))] {
        if let Err(cause) = bundle.write_host_file(path, content.as_bytes()) {
            tracing::warn!("cannot write {path} ({cause}); `gather analyze` makes it again");
        }
    }
    Some(diagnosis)
}

/// On a thread of its own, since compiling cannot be interrupted and a panic must stay there.
fn analyze_unless_stopped(
    bundle: &Bundle,
    analyzers: Vec<Loaded>,
    redactor: Option<&Redactor>,
    stop: &CancellationToken,
) -> Result<Option<Diagnosis>> {
    let analysis = Analysis {
        view: View::of_run(bundle.path(), &bundle.settled_files())?,
        redactor: redactor.cloned(),
        plugin_timeout: PLUGIN_TIMEOUT,
        stop: stop.clone(),
    };
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || drop(sender.send(analyze(analysis, analyzers))))?;
    loop {
        match receiver.recv_timeout(POLL) {
            _ if stop.is_cancelled() => return Ok(None),
            Ok(diagnosis) => return Ok(Some(diagnosis)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => bail!("the analysis crashed"),
        }
    }
}

pub(crate) fn analyze(analysis: Analysis, analyzers: Vec<Loaded>) -> Diagnosis {
    let analyzers = analyzers.into_iter().map(|loaded| Analyzer {
        plugin: loaded.plugin,
        refusal: loaded.refusal,
    });
    gather_runtime::analyze(analysis, &Vec::from_iter(analyzers))
}

/// The few findings that matter.
pub(crate) fn print(diagnosis: &Diagnosis) {
    gather_report::brief(diagnosis)
        .lines()
        .for_each(console::advice);
}
