//! The columns of pods.

use gather_kube::{Json, age, object};
use serde_json::Value;

use super::column::{AGE, Column, NAME, Row, UNKNOWN, column, or_none, wide};
use crate::store::is_outline;

pub(super) fn columns() -> Vec<Column> {
    vec![
        NAME,
        column("Ready", |row| if_states_recorded(row, ready(row))),
        column("Status", |row| status(row).into()),
        column("Restarts", |row| if_states_recorded(row, restarts(row))),
        AGE,
        wide("IP", |row| {
            if_recorded(row, or_none(row.at("status.podIP").text()))
        }),
        wide("Node", |row| or_none(row.at("spec.nodeName").text())),
        wide("Nominated Node", |row| {
            if_recorded(row, or_none(row.at("status.nominatedNodeName").text()))
        }),
        wide("Readiness Gates", |row| {
            if_recorded(row, readiness_gates(row))
        }),
    ]
}

/// A bundle keeps only a few fields of most pods. Cells that need other fields are unknown.
fn if_recorded(row: &Row<'_>, cell: Value) -> Value {
    if is_outline(row.object) {
        UNKNOWN.into()
    } else {
        cell
    }
}

fn if_states_recorded(row: &Row<'_>, cell: Value) -> Value {
    match row.at("status.containerStatuses").is_array() {
        true => cell,
        false => if_recorded(row, cell),
    }
}

/// The statuses of the containers that a starting pod has reached.
struct Progress<'a> {
    /// The init containers, up to and including the one that the pod waits for.
    init: &'a [Value],
    awaited: Option<&'a Value>,
    /// The other containers, or `None` until the pod has been initialized.
    app: Option<&'a [Value]>,
}

impl<'a> Progress<'a> {
    fn of(row: &'a Row<'_>) -> Self {
        let init = row.at("status.initContainerStatuses").items();
        let awaited = init.iter().position(|status| {
            // A partly recorded pod has `reason` and `ready`, but no `exitCode` or `started`.
            let ended = &status["state"]["terminated"];
            let succeeded = ended["exitCode"]
                .as_i64()
                .map_or(ended["reason"] == "Completed", |c| c == 0);
            let started = status["started"] == true || status["ready"] == true;
            !(succeeded || started && is_sidecar(row, status))
        });
        let initialized = awaited.is_none() || object::condition_is_true(row.object, "Initialized");
        Self {
            init: awaited.map_or(init, |index| &init[..=index]),
            awaited: awaited.map(|index| &init[index]),
            app: initialized.then(|| row.at("status.containerStatuses").items()),
        }
    }

    fn running_apps(&self) -> usize {
        let apps = self.app.unwrap_or_default().iter();
        apps.filter(|status| status["ready"] == true && status["state"]["running"].is_object())
            .count()
    }
}

/// `container` is an entry of either the spec or the status.
fn is_sidecar(row: &Row<'_>, container: &Value) -> bool {
    let mut specs = row.at("spec.initContainers").items().iter();
    specs.any(|spec| spec["name"] == container["name"] && object::is_sidecar(spec))
}

fn ready(row: &Row<'_>) -> Value {
    let progress = Progress::of(row);
    let is_ready_sidecar = |s: &&Value| is_sidecar(row, s) && s["ready"] == true;
    let ready = progress.init.iter().filter(is_ready_sidecar).count() + progress.running_apps();
    let init = row.at("spec.initContainers").items().iter();
    let total =
        init.filter(|c| is_sidecar(row, c)).count() + row.at("spec.containers").items().len();
    format!("{ready}/{total}").into()
}

fn restarts(row: &Row<'_>) -> Value {
    let Progress { init, app, .. } = Progress::of(row);
    let init = init.iter().filter(|s| app.is_none() || is_sidecar(row, s));
    let (mut count, mut last) = (0i64, None::<i64>);
    for status in init.chain(app.unwrap_or_default()) {
        count = count.saturating_add(status["restartCount"].int());
        last = last.max(status["lastState"]["terminated"]["finishedAt"].time());
    }
    match count != 0 && last.is_some() {
        true => format!("{count} ({} ago)", age::format(last, row.now)).into(),
        false => count.to_string().into(),
    }
}

fn status(row: &Row<'_>) -> String {
    let (phase, reason) = (
        row.at("status.phase").text(),
        row.at("status.reason").text(),
    );
    if row.at("metadata.deletionTimestamp").is_string() {
        match (reason, phase) {
            ("NodeLost", _) => return "Unknown".to_owned(),
            (_, "Succeeded" | "Failed") => {}
            _ => return "Terminating".to_owned(),
        }
    }

    let progress = Progress::of(row);
    let scheduled = object::condition(row.object, "PodScheduled");
    let is_gated = scheduled.is_some_and(|it| it["reason"] == "SchedulingGated");
    let of_pod = match (is_gated, reason) {
        (true, _) => "SchedulingGated",
        (false, "") => phase,
        (false, reason) => reason,
    };
    let of_init = progress
        .awaited
        .map(|status| match why_not_running(status) {
            Some(why) if why != "PodInitializing" => format!("Init:{why}"),
            _ => {
                let total = row.at("spec.initContainers").items().len();
                format!("Init:{}/{total}", progress.init.len() - 1)
            }
        });
    let apps = progress.app.unwrap_or_default();
    let status = apps.iter().find_map(why_not_running).or(of_init);
    let status = status.unwrap_or_else(|| of_pod.to_owned());
    // One container that has finished does not make the pod finished.
    match status == "Completed" && progress.running_apps() > 0 {
        true if object::is_ready(row.object) => "Running".to_owned(),
        true => "NotReady".to_owned(),
        false => status,
    }
}

fn why_not_running(status: &Value) -> Option<String> {
    let (waiting, ended) = (&status["state"]["waiting"], &status["state"]["terminated"]);
    let reason = [waiting, ended].map(|state| state["reason"].text());
    match (
        reason.into_iter().find(|r| !r.is_empty()),
        ended["signal"].int(),
    ) {
        (Some(reason), _) => Some(reason.to_owned()),
        _ if !ended.is_object() => None,
        (None, 0) => Some(format!("ExitCode:{}", ended["exitCode"].int())),
        (None, signal) => Some(format!("Signal:{signal}")),
    }
}

fn readiness_gates(row: &Row<'_>) -> Value {
    let gates = row.at("spec.readinessGates").items();
    let is_open =
        |gate: &&Value| object::condition_is_true(row.object, gate["conditionType"].text());
    match gates.len() {
        0 => or_none(""),
        total => format!("{}/{total}", gates.iter().filter(is_open).count()).into(),
    }
}
