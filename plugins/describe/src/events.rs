//! Finds the events of an object, and writes their table.

use std::collections::BTreeMap;

use gather_kube::{Json, age};
use serde_json::Value;

use crate::page::Page;

/// A mirror pod's events carry the UID of its static pod, which this annotation holds.
const MIRROR: &str = "kubernetes.io/config.mirror";

/// The events of any number of objects, reduced to what is printed.
#[derive(Debug, Default)]
pub struct Events {
    /// The events for each [`subject_key`], in the order in which they were added.
    by_subject: BTreeMap<String, Vec<Event>>,
}

#[derive(Debug)]
struct Event {
    subject_kind: String,
    subject_uid: String,
    severity: String,
    reason: String,
    source: String,
    message: String,
    first_seen: Option<i64>,
    /// The sort key. Events made through `events.k8s.io` lack it and so come first.
    last_timestamp: Option<i64>,
    repeats: Option<Repeats>,
}

#[derive(Debug)]
struct Repeats {
    count: i64,
    last_seen: Option<i64>,
}

/// The object whose events are wanted.
pub(crate) enum Subject<'a> {
    Pod(&'a Value),
    DaemonSet(&'a Value),
    Node(&'a Value),
}

impl FromIterator<Value> for Events {
    fn from_iter<I: IntoIterator<Item = Value>>(events: I) -> Self {
        let mut all = Self::default();
        events.into_iter().for_each(|event| all.add(&event));
        all
    }
}

impl Events {
    /// Adds a `core/v1` Event. Events of the same second are printed in the order in which they
    /// were added. kubectl's sort is not stable, so it may print those in another order.
    pub fn add(&mut self, event: &Value) {
        let events = self.by_subject.entry(subject_key(&event["involvedObject"]));
        events.or_default().push(Event::read(event));
    }

    fn about(&self, subject: &Subject<'_>) -> Vec<&Event> {
        let (Subject::Pod(object) | Subject::DaemonSet(object) | Subject::Node(object)) = subject;
        let metadata = &object["metadata"];
        let uid = metadata["uid"].text();
        let (kind, uids) = match subject {
            Subject::Pod(_) => {
                let static_pod = metadata["annotations"][MIRROR].as_str();
                (None, vec![static_pod.unwrap_or(uid)])
            }
            Subject::DaemonSet(_) => (Some("DaemonSet"), vec![uid]),
            // The kubelet gives its node's name as the UID; controllers give the real one.
            Subject::Node(_) => (Some("Node"), vec![uid, metadata["name"].text()]),
        };

        let same_name = self.by_subject.get(&subject_key(metadata));
        let mut found: Vec<&Event> = Vec::new();
        for uid in uids {
            found.extend(same_name.into_iter().flatten().filter(|event| {
                event.subject_uid == uid && kind.is_none_or(|kind| event.subject_kind == kind)
            }));
        }
        found.sort_by_key(|event| event.last_timestamp);
        found
    }
}

/// Returns `NAMESPACE/NAME`, from an object's metadata or from a reference to the object.
fn subject_key(object: &Value) -> String {
    [object["namespace"].text(), object["name"].text()].join("/")
}

impl Event {
    fn read(event: &Value) -> Self {
        let last_timestamp = event["lastTimestamp"].time();
        let repeats = match (event["series"].present(), event["count"].int()) {
            (Some(series), _) => Some(Repeats {
                count: series["count"].int(),
                last_seen: series["lastObservedTime"].time(),
            }),
            (None, count @ 2..) => Some(Repeats {
                count,
                last_seen: last_timestamp,
            }),
            (None, _) => None,
        };
        let source = match event["source"]["component"].text() {
            "" => event["reportingComponent"].text(),
            component => component,
        };
        let first_seen = event["eventTime"].present();
        Self {
            subject_kind: event["involvedObject"]["kind"].text().to_owned(),
            subject_uid: event["involvedObject"]["uid"].text().to_owned(),
            severity: event["type"].text().to_owned(),
            reason: event["reason"].text().to_owned(),
            source: source.to_owned(),
            message: event["message"].text().trim().to_owned(),
            first_seen: first_seen.unwrap_or(&event["firstTimestamp"]).time(),
            last_timestamp,
            repeats,
        }
    }

    fn age(&self, now: i64) -> String {
        let since_first = age::format(self.first_seen, now);
        match self.repeats {
            Some(Repeats { count, last_seen }) => {
                format!(
                    "{} (x{count} over {since_first})",
                    age::format(last_seen, now)
                )
            }
            None => since_first,
        }
    }
}

/// kubectl prints `<none>` for events that it could not read, too.
pub(crate) fn write(page: &mut Page, events: Option<&Events>, subject: Subject<'_>, now: i64) {
    let events = events.map(|all| all.about(&subject)).unwrap_or_default();
    if events.is_empty() {
        return page.field(0, "Events", "<none>");
    }
    page.line(0, "Events:");
    page.row(1, &["Type", "Reason", "Age", "From", "Message"]);
    // Not `table_head`: kubectl puts four dashes under `Age` here.
    page.row(1, &["----", "------", "----", "----", "-------"]);
    for event in events {
        let age = event.age(now);
        let Event {
            severity,
            reason,
            source,
            message,
            ..
        } = event;
        page.row(1, &[severity, reason, &age, source, message]);
    }
}
