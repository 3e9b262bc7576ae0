//! Events, from their objects or from the tables that end descriptions.

use gather_kube::age;

use super::files::Files;
use super::read::{Fact, Place, cells, each_object};

pub(crate) struct Event {
    pub(crate) warning: bool,
    pub(crate) reason: String,
    /// Of the object that it is about.
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) message: Fact,
    pub(crate) time: Option<i64>,
    /// All that a description says of the time.
    pub(crate) age: Option<i64>,
}

impl Event {
    /// From a row such as `Warning  BackOff  9d (x3 over 11d)  kubelet  Back-off restarting`.
    pub(crate) fn from_row(kind: &str, name: &str, row: &str, at: &Place) -> Option<Self> {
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
            message: at.says(&message.unwrap_or(rest).join(" ")),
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
    for path in paths.into_iter().filter_map(|path| files.filled(path)) {
        each_object(path, KEEP, &mut |object| {
            let warning = object.text("/type") == "Warning";
            let kind = object.text("/involvedObject/kind");
            // Each pod has a dozen events of pulling and starting, which tell nothing.
            if warning || kind != "Pod" {
                events.push(Event {
                    warning,
                    reason: object.text("/reason").into(),
                    kind: kind.into(),
                    name: object.text("/involvedObject/name").into(),
                    message: object.at.field("/message").says(object.text("/message")),
                    time: TIMES.iter().filter_map(|key| object.time(key)).max(),
                    age: None,
                });
            }
        });
    }
    events
}
