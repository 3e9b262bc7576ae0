//! What has been loaded so far. Each of the other files here adds one source to it.

use std::collections::BTreeSet;
use std::io;

use gather_bundle::View;
use gather_kube::Json;
use jiff::Timestamp;
use serde_json::Value;

use crate::coverage::Part;
use crate::log_index::LogIndex;
use crate::store::Store;

pub(super) struct Loader<'a> {
    pub(super) view: &'a View,
    pub(super) store: Store,
    pub(super) logs: LogIndex,
    /// The latest time that any object mentions.
    pub(super) latest: Option<Timestamp>,
    /// The files from which every object was loaded.
    pub(super) read_whole: BTreeSet<String>,
    pub(super) faults: Vec<String>,
}

impl Loader<'_> {
    pub(super) fn add(&mut self, object: &Value, resource: Option<&str>) -> io::Result<()> {
        let times = [
            &object["metadata"]["creationTimestamp"],
            &object["lastTimestamp"],
            &object["spec"]["renewTime"],
        ];
        self.latest = times
            .iter()
            .map(|time| time.text().parse().ok())
            .fold(self.latest, Option::max);
        self.store.add(object, resource)
    }

    pub(super) fn note(&mut self, resource: &str, part: Part) {
        if let Some(coverage) = self.store.coverage(resource) {
            coverage.add(part);
        }
    }
}
