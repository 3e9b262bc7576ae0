//! Reads a bundle once, into the form from which requests are answered.

mod described_events;
mod described_nodes;
mod description;
mod journal;
mod lists;
mod loader;
mod script;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use gather_bundle::View;
use jiff::Timestamp;
use serde_json::json;

use crate::ServeError;
use crate::coverage::Part;
use crate::log_index::LogIndex;
use crate::store::{OUTLINE, Store};
use loader::Loader;

/// A cluster as a bundle shows it.
pub struct Snapshot {
    pub(crate) view: View,
    pub(crate) store: Store,
    pub(crate) logs: LogIndex,
    /// When the bundle was collected. All answers treat this as the current time.
    pub time: Timestamp,
    /// The GPU Operator's namespace.
    pub namespace: Option<String>,
    /// One message for each file whose objects could not all be loaded.
    pub faults: Vec<String>,
}

impl Snapshot {
    pub fn open(path: &Path) -> Result<Self, ServeError> {
        let view = View::open(path)?;
        let mut loader = Loader {
            view: &view,
            store: Store::new().map_err(ServeError::Temporary)?,
            logs: LogIndex::default(),
            latest: None,
            read_whole: BTreeSet::new(),
            faults: Vec::new(),
        };
        let (time, namespace) = loader.load().map_err(ServeError::Temporary)?;
        let Loader {
            store,
            logs,
            faults,
            ..
        } = loader;
        if !store.collections.iter().any(|c| c.was_collected()) {
            let path = path.to_owned();
            return Err(ServeError::NoObjects { path });
        }
        Ok(Self {
            view,
            store,
            logs,
            time,
            namespace,
            faults,
        })
    }

    /// Returns each kind that the bundle has objects of, by kubectl's name for it, with their
    /// count.
    pub fn contents(&self) -> Vec<(String, usize)> {
        let collections = self.store.collections.iter().filter(|c| c.count() > 0);
        collections
            .map(|c| (c.kind.plural.clone(), c.count()))
            .collect()
    }
}

impl Loader<'_> {
    /// Loads every source, and returns the bundle's time and the operator's namespace. The most
    /// exact sources come first, because the first version of an object wins. This fails only if
    /// the store cannot be written.
    fn load(&mut self) -> io::Result<(Timestamp, Option<String>)> {
        let journal = journal::read(self);
        lists::load(self, &journal.lists)?;
        let manifest = self.view.manifest();
        let namespace = manifest.and_then(|manifest| manifest.cluster.namespace.clone());
        let namespace = namespace.or_else(|| script::namespace(self));
        let in_namespace = namespace.as_deref().unwrap_or_default();

        self.logs.operator = script::operator(self, in_namespace);
        if journal.lists.is_empty() {
            script::note_lists(self, in_namespace);
        }
        let is_missing = |resource| self.store.get(resource).is_none_or(|c| !c.was_collected());
        let (lacks_nodes, lacks_events) = (is_missing("nodes"), is_missing("events"));
        if lacks_nodes {
            described_nodes::load(self)?;
        }
        let time = match manifest {
            Some(manifest) => {
                let parse = |time: &str| time.parse::<Timestamp>().ok();
                let latest = self.latest.min(parse(&manifest.finished));
                journal.clock.or(parse(&manifest.started)).max(latest)
            }
            None => self
                .latest
                .max(script::time_of_pod_table(self, in_namespace)),
        };
        let time = time.unwrap_or_else(Timestamp::now);
        if lacks_nodes {
            described_nodes::load_undescribed(self, time)?;
        }
        if lacks_events {
            described_events::load(self, in_namespace, time)?;
        }
        self.add_namespaces()?;
        Ok((time, namespace))
    }

    /// Adds a placeholder for each namespace in use. After any "not found", kubectl asks for the
    /// namespace, and reports that instead if it is missing.
    fn add_namespaces(&mut self) -> io::Result<()> {
        let in_use = self.store.collections.iter().flat_map(|c| c.namespaces());
        let in_use = Vec::from_iter(BTreeSet::from_iter(in_use).into_iter().map(String::from));
        if !in_use.is_empty() {
            self.note(
                "namespaces",
                Part::Partial("the names that its objects mention".to_owned()),
            );
        }
        for name in in_use {
            let metadata =
                json!({"name": name, "annotations": {OUTLINE: "only the name is known"}});
            let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
            self.store.add(&namespace, None)?;
        }
        Ok(())
    }
}
