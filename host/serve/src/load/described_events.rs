//! Rebuilds events from the tables at the end of descriptions. must-gather.sh keeps them in no
//! other form.

use std::io;

use gather_kube::{Json, age};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::described_nodes;
use super::description::{Description, leading_cells, word_and_message};
use super::loader::Loader;
use crate::coverage::Part;

/// The start of each file name, with the resource, kind and API version of what the file describes.
const SUBJECTS: [(&str, &str, &str, &str); 3] = [
    ("gpu_operand_pod_", "pods", "Pod", "v1"),
    ("gpu_operand_ds_", "daemonsets.apps", "DaemonSet", "apps/v1"),
    (described_nodes::DESCRIPTIONS, "nodes", "Node", "v1"),
];

pub(super) fn load(loader: &mut Loader<'_>, namespace: &str, now: Timestamp) -> io::Result<()> {
    let mut found = false;
    let files = loader.view.files().iter().map(|file| file.path.as_str());
    for path in files.filter(|path| path.ends_with(".descr")) {
        let subject = SUBJECTS.iter().find(|(start, ..)| path.starts_with(start));
        let Some(&(_, resource, kind, api_version)) = subject else {
            continue;
        };
        for description in Description::each(loader.view.trimmed_lines(path)) {
            let name = description.value("Name");
            let mut subject = json!({"kind": kind, "apiVersion": api_version, "name": name});
            let home = if kind == "Node" { "default" } else { namespace };
            if kind != "Node" {
                subject["namespace"] = namespace.into();
                if let Some(object) = loader.store.find(resource, namespace, name) {
                    subject["uid"] = object["metadata"]["uid"].text().into();
                }
            }
            for (index, mut event) in events(&description, now).into_iter().enumerate() {
                let name = format!("{name}.{}-{index:04}", kind.to_lowercase());
                event["metadata"] = json!({"name": name, "namespace": home});
                event["involvedObject"] = subject.clone();
                loader.store.add(&event, None)?;
                found = true;
            }
        }
    }
    if found {
        let words = "those in its *.descr files, with times worked out from their ages";
        loader.note("events", Part::Partial(words.to_owned()));
    }
    Ok(())
}

fn events(description: &Description, now: Timestamp) -> Vec<Value> {
    let mut events: Vec<Value> = Vec::new();
    // The first two lines are the heading and its underlining.
    for line in description.lines("Events").skip(2) {
        match (event(line, now), events.last_mut()) {
            (Some(event), _) => events.push(event),
            (None, Some(last)) => {
                last["message"] = [last["message"].text(), line].join("\n").into()
            }
            (None, None) => {}
        }
    }
    events
}

/// Parses one row. Its age looks like `5m` or `5m (x3 over 20m)`.
fn event(row: &str, now: Timestamp) -> Option<Value> {
    let ([kind @ ("Normal" | "Warning"), reason, ages], rest) = leading_cells(row)? else {
        return None;
    };
    let (last, count, first) = match ages.split_once(" (x") {
        Some((last, repeats)) => {
            let (count, first) = repeats.strip_suffix(')')?.split_once(" over ")?;
            (last, count.parse::<i32>().ok()?, first)
        }
        None => (ages, 1, ages),
    };
    let time = |age| {
        let age = SignedDuration::from_secs(age::parse(age)?);
        Some(format!("{:.0}", now.checked_sub(age).ok()?))
    };
    let (source, message) = word_and_message(rest);
    Some(json!({
        "apiVersion": "v1", "kind": "Event", "type": kind, "reason": reason, "message": message,
        "source": {"component": source}, "count": count,
        "firstTimestamp": time(first), "lastTimestamp": time(last),
    }))
}
