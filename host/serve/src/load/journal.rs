//! Learns from the journal what the cluster was asked, and which files hold the answers.

use gather_bundle::{HOST, JobOutcome, JobRecord, Output, Request};
use gather_policy::Selector;
use jiff::Timestamp;

use super::loader::Loader;
use crate::fields::Term;
use crate::scope::Scope;

#[derive(Default)]
pub(super) struct Journal {
    pub(super) lists: Vec<ListJob>,
    /// The time from which the bundle's own descriptions counted ages.
    pub(super) clock: Option<Timestamp>,
}

pub(super) struct ListJob {
    pub(super) resource: String,
    pub(super) scope: Scope,
    pub(super) outcome: Outcome,
}

pub(super) enum Outcome {
    /// The list was printed as YAML. `whole` is false if it has only some of the scope's objects.
    Yaml {
        file: String,
        whole: bool,
    },
    /// The host recorded the list, with one object on each line.
    Recorded {
        file: String,
        whole: bool,
    },
    NoSuchKind,
    NoSuchObject,
    Failed(String),
}

/// Returns the jobs that listed objects, and adds those that fetched logs to the loader's index.
pub(super) fn read(loader: &mut Loader<'_>) -> Journal {
    let mut journal = Journal::default();
    for job in loader.view.jobs() {
        match &job.key.request {
            // A denial is about the plugin that asked, and says nothing about the cluster.
            _ if job.outcome == JobOutcome::Denied => {}
            Request::Logs(_) => loader.logs.add(job),
            Request::Get(..) => journal.lists.extend(list_job(job)),
            Request::ReadClock => journal.clock = job.time.parse().ok(),
            _ => {}
        }
    }
    journal
}

/// Returns `None` for a job that shows nothing about which objects the cluster had.
fn list_job(job: JobRecord) -> Option<ListJob> {
    let Request::Get(query, output) = job.key.request else {
        return None;
    };
    let given = |text: String| (!text.is_empty()).then_some(text);
    let name = given(query.name);
    let mut scope = Scope {
        namespace: given(query.namespace),
        labels: given(query.labels)
            .map(Selector::try_from)
            .transpose()
            .ok()?,
        fields: Term::parse_all(&query.fields).ok()?,
    };
    scope.fields.extend(name.as_deref().map(Term::named));
    let outcome = match (job.outcome, job.file, output) {
        (JobOutcome::Ok, Some(file), Output::Yaml(chosen)) => Outcome::Yaml {
            file,
            whole: chosen.is_none() && !query.in_stack,
        },
        (JobOutcome::Ok, Some(file), Output::Objects) if job.key.plugin == HOST => {
            let whole = !query.in_stack;
            Outcome::Recorded { file, whole }
        }
        (JobOutcome::Ok, ..) => return None,
        (JobOutcome::Absent, ..) if name.is_some() => Outcome::NoSuchObject,
        (JobOutcome::Absent, ..) => Outcome::NoSuchKind,
        (failure, ..) => Outcome::Failed(job.message.unwrap_or_else(|| failure.into())),
    };
    Some(ListJob {
        resource: query.resource,
        scope,
        outcome,
    })
}
