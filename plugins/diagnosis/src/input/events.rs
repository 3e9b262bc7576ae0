//! Events, read from their objects or from the table at the end of a description.

use gather_kube::age;

use super::files::Files;
use super::read::{Fact, Location, cells, each_object};

pub(crate) struct Event {
    pub(crate) warning: bool,
    pub(crate) reason: String,
    /// The kind of the object that the event is about. `name` is that object's name.
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) message: Fact,
    pub(crate) time: Option<i64>,
    /// The age in seconds, for an event from a description, which gives no time.
    pub(crate) age: Option<i64>,
}

impl Event {
    /// Parses a row such as `Warning  BackOff  9d (x3 over 11d)  kubelet  Back-off restarting`.
    pub(crate) fn from_row(kind: &str, name: &str, row: &str, at: &Location) -> Option<Self> {
        let [level @ ("Normal" | "Warning"), reason, age, rest @ ..] = &cells(row)[..] else {
            return None;
        };
        // The column that names the source can be empty.
        let message = rest.get(1..).filter(|words| !words.is_empty());
        Some(Self {
            warning: *level == "Warning",
            reason: reason.to_string(),
            kind: kind.to_owned(),
            name: name.to_owned(),
            message: at.with_text(&message.unwrap_or(rest).join(" ")),
            time: None,
            age: age.split(' ').next().and_then(age::parse),
        })
    }
}

pub(super) fn read(files: &Files) -> Vec<Event> {
    const KEEP: &str = "/type /reason /message /involvedObject/kind /involvedObject/name \
                        /lastTimestamp /eventTime /series/lastObservedTime";
    const TIMES: [&str; 3] = ["/lastTimestamp", "/eventTime", "/series/lastObservedTime"];
    let mut events = Vec::new();
    let paths = ["state/events.yaml", "state/node-events.yaml"];
    for path in paths.into_iter().filter_map(|path| files.non_empty(path)) {
        each_object(path, KEEP, &mut |object| {
            let warning = object.text("/type") == "Warning";
            let kind = object.text("/involvedObject/kind");
            // Each pod has a dozen normal events about pulling and starting, which are noise.
            if warning || kind != "Pod" {
                events.push(Event {
                    warning,
                    reason: object.text("/reason").into(),
                    kind: kind.into(),
                    name: object.text("/involvedObject/name").into(),
                    message: object
                        .at
                        .field("/message")
                        .with_text(object.text("/message")),
                    time: TIMES.iter().filter_map(|key| object.time(key)).max(),
                    age: None,
                });
            }
        });
    }
    events
}
