//! Answers with a container's log, or with the reason why there is none.

use gather_kube::{Json, object};
use jiff::SignedDuration;
use serde_json::Value;

use super::request::Request;
use crate::log_text::{LogOptions, LogText};
use crate::reply::{Answer, Reply, TEXT};

const NO_TIMESTAMPS: &str =
    "this log was collected without timestamps, so --timestamps and --since have no effect";

/// Ignores `follow`: the log simply ends, like that of a container which has exited.
pub(super) fn get(request: &Request<'_>, pod: &Value) -> Answer {
    let container = container_of(pod, request.text("container"))?;
    let previous = request.is_on("previous");
    let options = options_of(request)?;
    if let Some(why) = kubelet_refusal(pod, container, previous) {
        return Err(Reply::bad_request(&why));
    }

    let snapshot = request.snapshot.clone();
    let lacking = |why: &str| {
        let (which, pod) = (
            if previous { "previous log" } else { "log" },
            object::name(pod),
        );
        let log = format!("{which} of container {container:?} in pod {pod:?}");
        Reply::not_found(&format!("the bundle holds no {log}: {why}"))
    };
    let source = snapshot.logs.find(&snapshot.view, pod, container, previous);
    let source = source.map_err(|why| lacking(&why))?;
    let mut warnings = Vec::from_iter(source.caveat.clone());
    let if_empty = source.if_empty.clone();
    let text = LogText::open(&snapshot.view, source)?;
    if text.is_empty() {
        if let Some(why) = if_empty {
            return Err(lacking(&why));
        }
    } else if !text.has_timestamps() && (options.timestamps || options.since.is_some()) {
        warnings.push(NO_TIMESTAMPS.to_owned());
    }
    let reply = Reply::streamed(TEXT, move |into| text.write(&snapshot.view, &options, into));
    Ok(reply.warn(warnings))
}

fn options_of(request: &Request<'_>) -> Result<LogOptions, Reply> {
    let before_collection = |seconds: u32| {
        let seconds = SignedDuration::from_secs(seconds.into());
        request.snapshot.time.checked_sub(seconds).ok()
    };
    let recent = request.parsed("sinceSeconds")?.and_then(before_collection);
    Ok(LogOptions {
        timestamps: request.is_on("timestamps"),
        since: request.parsed("sinceTime")?.or(recent),
        tail: request.parsed("tailLines")?,
        limit_bytes: request.parsed("limitBytes")?,
    })
}

fn container_of<'a>(pod: &'a Value, asked: &'a str) -> Result<&'a str, Reply> {
    let (spec, name) = (&pod["spec"], object::name(pod));
    let groups = ["containers", "initContainers", "ephemeralContainers"];
    let mut containers = groups.iter().flat_map(|group| spec[group].items());
    match (asked, spec["containers"].items()) {
        ("", [only]) => Ok(name_of_container(only)),
        ("", _) => Err(format!("a container name must be specified for pod {name}")),
        _ if containers.any(|container| name_of_container(container) == asked) => Ok(asked),
        _ => Err(format!("container {asked} is not valid for pod {name}")),
    }
    .map_err(|why| Reply::bad_request(&why))
}

/// Returns the kubelet's error for a log that cannot exist, going by the pod's status.
fn kubelet_refusal(pod: &Value, container: &str, previous: bool) -> Option<String> {
    let groups = [
        "containerStatuses",
        "initContainerStatuses",
        "ephemeralContainerStatuses",
    ];
    let mut statuses = groups.iter().flat_map(|group| pod["status"][group].items());
    let status = statuses.find(|status| status["name"] == container)?;
    let subject = format!("container {container:?} in pod {:?}", object::name(pod));
    if status["lastState"]["terminated"].is_object() {
        return None;
    }
    if previous {
        return Some(format!("previous terminated {subject} not found"));
    }
    let why = match status["state"].get("waiting")?["reason"].text() {
        "ErrImagePull" => "image can't be pulled",
        "ImagePullBackOff" => "trying and failing to pull image",
        reason => reason,
    };
    Some(format!("{subject} is waiting to start: {why}"))
}

fn name_of_container(container: &Value) -> &str {
    container["name"].text()
}
