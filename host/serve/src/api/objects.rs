//! Answers get, list and watch, with objects or with tables.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use gather_policy::Selector;
use serde_json::{Value, json};

use super::request::Request;
use crate::Snapshot;
use crate::fields::Term;
use crate::kinds::Kind;
use crate::reply::{Answer, JSON, Reply};
use crate::scope::Scope;
use crate::shortfall::shortfall;
use crate::store::{Collection, Place};
use crate::table::Table;

/// Any version will do except "" and "0", with which a watch asks for the current objects first.
const RESOURCE_VERSION: &str = "1";
const NO_CHANGES: &str = "a bundle never changes, so this watch will see nothing new";

pub(super) fn find(
    request: &Request<'_>,
    collection: &Collection,
    namespace: Option<&str>,
    name: &str,
) -> Result<Value, Reply> {
    let store = &request.snapshot.store;
    if let Some(place) = collection.place_of(namespace.unwrap_or_default(), name) {
        return Ok(store.object(place)?);
    }
    let scope = Scope {
        namespace: namespace.map(String::from),
        labels: None,
        fields: vec![Term::named(name)],
    };
    let resource = collection.kind.resource();
    Err(Reply::not_found(
        &match shortfall(store, collection, &scope) {
            None => format!("{resource} {name:?} not found"),
            Some(why) => format!("{resource} {name:?} is not in the bundle: {why}"),
        },
    ))
}

pub(super) fn get(
    request: &Request<'_>,
    collection: &Collection,
    namespace: Option<&str>,
    name: &str,
) -> Answer {
    let object = find(request, collection, namespace, name)?;
    let reply = Reply::json(Output::new(request, collection).alone(object));
    let why = || shortfall(&request.snapshot.store, collection, &Scope::default());
    Ok(reply.warn(collection.coverage.rebuilt.then(why).flatten()))
}

pub(super) fn list(
    request: &Request<'_>,
    collection: &Collection,
    namespace: Option<&str>,
) -> Answer {
    let invalid = |fault: String| Reply::bad_request(&fault);
    let labels = Some(request.text("labelSelector").to_owned()).filter(|text| !text.is_empty());
    let scope = Scope {
        namespace: namespace.map(String::from),
        labels: labels
            .map(Selector::try_from)
            .transpose()
            .map_err(invalid)?,
        fields: Term::parse_all(request.text("fieldSelector")).map_err(invalid)?,
    };
    let places = collection.select(&scope).map_err(invalid)?;
    let shortfall = shortfall(&request.snapshot.store, collection, &scope);
    if let (Some(why), true) = (&shortfall, places.is_empty()) {
        return Err(lacking(&scope, why));
    }

    let output = Output::new(request, collection);
    let reply = match request.is_on("watch") {
        true => watch(request, output, places)?,
        false => Reply::streamed(JSON, move |into| output.write_list(&places, into)),
    };
    Ok(reply.warn(shortfall))
}

/// Answers with an error, because an empty list would claim that the cluster had no such objects.
fn lacking(scope: &Scope, why: &str) -> Reply {
    if scope.required("spec.nodeName").is_some() {
        // Forbidden is the only error after which `describe node` goes on.
        Reply::forbidden(why).warn([why.to_owned()])
    } else if scope.required("involvedObject.name").is_some() {
        // `describe` hides the error and prints "Events: <none>", so a warning repeats it.
        Reply::not_found(why).warn([why.to_owned()])
    } else {
        Reply::not_found(why)
    }
}

/// Answers a watch. It stays open and silent, because a client starts a new watch when one ends.
fn watch(request: &Request<'_>, output: Output, mut places: Vec<Place>) -> Answer {
    let seconds: u32 = request.parsed("timeoutSeconds")?.unwrap_or_default();
    let seconds = if seconds == 0 { u32::MAX } else { seconds };
    let wants_bookmark = request.is_on("sendInitialEvents");
    if !wants_bookmark && !matches!(request.text("resourceVersion"), "" | "0") {
        places.clear();
    }
    let write = move |into: &mut dyn Write| {
        for place in places {
            let object = output.alone(output.snapshot.store.object(place)?);
            writeln!(into, "{}", json!({"type": "ADDED", "object": object}))?;
        }
        if wants_bookmark {
            writeln!(into, "{}", end_of_initial_events(&output.kind))?;
        }
        Ok(())
    };
    Ok(Reply {
        linger: Some(Duration::from_secs(seconds.into())),
        ..Reply::streamed(JSON, write).warn([NO_CHANGES.to_owned()])
    })
}

fn end_of_initial_events(kind: &Kind) -> Value {
    json!({"type": "BOOKMARK", "object": {
        "kind": kind.name, "apiVersion": kind.api_version(),
        "metadata": {
            "resourceVersion": RESOURCE_VERSION,
            "annotations": {"k8s.io/initial-events-end": "true"},
        },
    }})
}

/// The form in which a client wants objects.
struct Output {
    snapshot: Arc<Snapshot>,
    kind: Kind,
    table: Option<Table>,
}

impl Output {
    fn new(request: &Request<'_>, collection: &Collection) -> Self {
        let whole_objects = request.text("includeObject") == "Object";
        let table = || Table::new(&collection.kind, request.snapshot.time, whole_objects);
        Self {
            snapshot: request.snapshot.clone(),
            kind: collection.kind.clone(),
            table: request.wants_table.then(table),
        }
    }

    fn alone(&self, object: Value) -> Value {
        let Some(table) = &self.table else {
            return object;
        };
        let mut whole = table.head();
        whole["rows"] = json!([table.row(object)]);
        whole
    }

    /// Writes the whole list as one page, which the API allows whatever limit the client set. Only
    /// one object is in memory at a time.
    fn write_list(&self, places: &[Place], into: &mut dyn Write) -> io::Result<()> {
        let (mut head, key) = match &self.table {
            Some(table) => (table.head(), "rows"),
            None => {
                let kind = format!("{}List", self.kind.name);
                (
                    json!({"kind": kind, "apiVersion": self.kind.api_version()}),
                    "items",
                )
            }
        };
        head["metadata"] = json!({"resourceVersion": RESOURCE_VERSION});
        let mut head = head.to_string();
        head.pop();
        write!(into, "{head},\"{key}\":[")?;
        let store = &self.snapshot.store;
        for (index, &place) in places.iter().enumerate() {
            if index > 0 {
                into.write_all(b",")?;
            }
            match &self.table {
                Some(table) => serde_json::to_writer(&mut *into, &table.row(store.object(place)?))?,
                None => into.write_all(&store.json(place)?)?,
            }
        }
        into.write_all(b"]}\n")
    }
}
