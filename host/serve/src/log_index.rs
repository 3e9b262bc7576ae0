//! Finds the file that holds a container's log, by the journal or else by the script's file names.

use std::collections::HashMap;

use gather_bundle::{JobOutcome, JobRecord, Request, View, ViewFile};
use gather_kube::{Json, object};
use serde_json::Value;

const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";

#[derive(Default)]
pub(crate) struct LogIndex {
    by_pod: HashMap<String, Vec<LogJob>>,
    /// The name of the pod whose log is `gpu_operator_pod.log`.
    pub(crate) operator: Option<String>,
}

struct LogJob {
    container: String,
    previous: bool,
    prefixed: bool,
    tail: Option<u32>,
    failure: Option<String>,
    file: Option<String>,
    range: Option<[u64; 2]>,
}

pub(crate) struct Source {
    pub(crate) file: String,
    /// The log's bytes in the file. If this is `None`, its lines are found by their prefix.
    pub(crate) range: Option<[u64; 2]>,
    pub(crate) prefix: Option<Prefix>,
    pub(crate) caveat: Option<String>,
    /// The error to give if no line is found. It is `None` if the log is known to be empty.
    pub(crate) if_empty: Option<String>,
}

/// What `kubectl logs --prefix` puts before a line: `[pod/POD/`, then `CONTAINER] `.
pub(crate) struct Prefix {
    pub(crate) of_pod: String,
    pub(crate) whole: String,
}

impl LogIndex {
    pub(crate) fn add(&mut self, job: JobRecord) {
        let Request::Logs(query) = job.key.request else {
            return;
        };
        let is_failure = job.outcome != JobOutcome::Ok;
        let log = LogJob {
            container: query.container,
            previous: query.previous,
            prefixed: query.prefixed,
            tail: query.tail,
            failure: is_failure.then(|| job.message.unwrap_or_else(|| job.outcome.into())),
            file: job.file,
            range: job.range,
        };
        self.by_pod.entry(query.pod).or_default().push(log);
    }

    /// Finds a log, or returns the reason why the bundle lacks it.
    pub(crate) fn find(
        &self,
        view: &View,
        pod: &Value,
        container: &str,
        previous: bool,
    ) -> Result<Source, String> {
        let name = object::name(pod);
        let prefix = Prefix {
            of_pod: format!("[pod/{name}/"),
            whole: format!("[pod/{name}/{container}] "),
        };
        let logs = self.by_pod.get(name).into_iter().flatten();
        let logs = logs.filter(|log| log.container == container && log.previous == previous);
        let is_held = |log: &LogJob| log.file.as_ref().is_some_and(|file| view.has(file));
        // Among equally good jobs this picks the last, which comes from a resumed run.
        match logs.max_by_key(|log| (is_held(log), log.failure.is_none(), log.tail.is_none())) {
            Some(log) => log.source(view, prefix),
            None => self.by_file_name(view, pod, container, previous, prefix),
        }
    }

    fn by_file_name(
        &self,
        view: &View,
        pod: &Value,
        container: &str,
        previous: bool,
        prefix: Prefix,
    ) -> Result<Source, String> {
        let (metadata, first) = (&pod["metadata"], &pod["spec"]["containers"][0]["name"]);
        let default = metadata["annotations"][DEFAULT_CONTAINER].as_str();
        let name = metadata["name"].text();
        let ending = if previous { "previous.log" } else { "log" };
        let is_operator = self.operator.as_deref() == Some(name);
        let (file, prefix) = match is_operator && container == default.unwrap_or(first.text()) {
            true => (format!("gpu_operator_pod.{ending}"), None),
            false => (format!("gpu_operand_pod_{name}.{ending}"), Some(prefix)),
        };
        if !view.has(&file) {
            return Err("it was not collected".to_owned());
        }
        let mut if_empty = format!("{file} has no line of it");
        if !view.is_gathers() && prefix.is_some() {
            if_empty += ", and must-gather.sh stops at a pod's first container without a log";
        }
        Ok(Source {
            file,
            range: None,
            prefix,
            caveat: None,
            if_empty: Some(if_empty),
        })
    }
}

impl LogJob {
    fn source(&self, view: &View, prefix: Prefix) -> Result<Source, String> {
        let Some(file) = self.file.as_ref().and_then(|path| view.file(path)) else {
            let gone = || "it was read, but its file is not there".to_owned();
            return Err(self.failure.clone().unwrap_or_else(gone));
        };
        let path = &file.path;
        let caveat = match (&self.failure, &self.tail) {
            (Some(why), _) => Some(format!("this log is incomplete: {why}")),
            (None, Some(lines)) => Some(format!("this log was collected with --tail {lines}")),
            // An export that shortens a file drops its ranges.
            _ if self.range.is_none() && !file.complete => Some(format!("{path} is incomplete")),
            _ => None,
        };
        let range = self.range.filter(|_| is_as_written(view, file));
        let was_empty = self.range.is_some_and(|[from, to]| from == to);
        let unexplained = || (!was_empty).then(|| format!("{path} has no line of it"));
        Ok(Source {
            file: path.clone(),
            range,
            prefix: self.prefixed.then_some(prefix),
            caveat,
            if_empty: self.failure.clone().or_else(unexplained),
        })
    }
}

/// Returns whether the file still has its recorded size. If an editor or a checkout has changed the
/// line endings, the journal's ranges are wrong.
fn is_as_written(view: &View, file: &ViewFile) -> bool {
    let mut records = view
        .manifest()
        .into_iter()
        .flat_map(|manifest| &manifest.files);
    records.any(|record| record.path == file.path && record.bytes == file.bytes)
}
