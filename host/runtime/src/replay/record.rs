//! Records the lists and captured output that plugins were given but that no file holds. Logs,
//! command output and YAML are replayed from the files that they went into.

use std::io::Write;

use gather_bundle::{Bundle, HOST, JobKey, JobOutcome, JobRecord, Output};
use gather_cluster::{Failure, Kind};

use super::scope::Scope;
use crate::run::Run;

pub(crate) fn capture(bundle: &Bundle, job: JobRecord, bytes: &[u8]) {
    save(bundle, job, |output| Ok(output.write_all(bytes)?));
}

pub(crate) fn lists(run: &Run) {
    let mut lists = run.cluster.fetched_lists();
    let scope = Scope::of(run, &lists);
    lists.retain(|(query, _)| !run.printed.lock().contains(query));
    for (query, list) in lists {
        let job = JobRecord {
            key: JobKey {
                plugin: HOST.to_owned(),
                request: crate::journal::object_request(&query, Output::Objects),
                ..JobKey::default()
            },
            time: run.bundle.now(),
            outcome: JobOutcome::Ok,
            ..JobRecord::default()
        };
        match list {
            Ok(list) => save(&run.bundle, job, |output| {
                scope.write(&query, &list, output)
            }),
            // The denial is already in the journal, under the plugin that asked.
            Err(failure) if failure.kind == Kind::Denied => {}
            Err(failure) => run.bundle.record_job(JobRecord {
                outcome: crate::journal::outcome(Some(&failure)),
                message: Some(failure.message),
                ..job
            }),
        }
    }
}

/// Records one answer. A failure here is not a gap in this run, but a replay will report the
/// request as unrecorded.
fn save(
    bundle: &Bundle,
    job: JobRecord,
    write: impl FnOnce(&mut dyn Write) -> Result<(), Failure>,
) {
    let mut file = bundle.recording_file(&job.key);
    let mut section = file.section();
    let whole = write(&mut section).is_ok() && section.seal().is_ok();
    section.finish(Some(job), whole);
    if whole { file.close() } else { file.discard() }
}
