//! Stores the bundle's objects in one unnamed file. Memory holds only what selectors need.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use gather_kube::Json;
use serde_json::Value;

use crate::coverage::Coverage;
use crate::fields;
use crate::kinds::{self, Kind};
use crate::scope::Scope;

/// The annotation on an object of which the bundle has only a few fields.
pub(crate) const OUTLINE: &str = "gpu-gather/outline";
const BETWEEN_FIELDS: &str = "\0";

pub(crate) struct Store {
    file: File,
    end: u64,
    pub(crate) collections: Vec<Collection>,
}

/// The objects of one kind.
pub(crate) struct Collection {
    pub(crate) kind: Kind,
    pub(crate) coverage: Coverage,
    /// The objects, keyed by `NAMESPACE/NAME`. That is also the order of the API server's lists.
    entries: BTreeMap<String, Entry>,
}

struct Entry {
    place: Place,
    /// The labels as JSON, which takes far less room than a map. It is `None` if they were not
    /// recorded.
    labels: Option<Box<str>>,
    /// The values of [`fields::selectable`].
    fields: Box<str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Place {
    offset: u64,
    bytes: usize,
}

impl Store {
    pub(crate) fn new() -> io::Result<Self> {
        let known = Kind::known().map(|(kind, expected)| Collection::new(kind, expected));
        Ok(Self {
            file: tempfile::tempfile()?,
            end: 0,
            collections: known.collect(),
        })
    }

    pub(crate) fn get(&self, resource: &str) -> Option<&Collection> {
        let mut collections = self.collections.iter();
        collections.find(|collection| collection.kind.resource() == resource)
    }

    pub(crate) fn coverage(&mut self, resource: &str) -> Option<&mut Coverage> {
        let mut collections = self.collections.iter_mut();
        let found = collections.find(|collection| collection.kind.resource() == resource);
        found.map(|collection| &mut collection.coverage)
    }

    /// Adds an object, unless it is not a Kubernetes object or one of the same name is already
    /// there. `resource` is the plural that was requested, if known, because it cannot always be
    /// guessed.
    pub(crate) fn add(&mut self, object: &Value, resource: Option<&str>) -> io::Result<()> {
        let metadata = &object["metadata"];
        let (namespace, name) = (metadata["namespace"].text(), metadata["name"].text());
        if name.is_empty() {
            return Ok(());
        }
        let Some(index) = self.index_for(object, resource) else {
            return Ok(());
        };
        let collection = &mut self.collections[index];
        let key = collection.key(namespace, name);
        if collection.entries.contains_key(&key) {
            return Ok(());
        }
        if collection.entries.is_empty() {
            collection.kind.version = kinds::split(object["apiVersion"].text()).1.to_owned();
        }

        let json = serde_json::to_vec(object)?;
        self.file.write_all_at(&json, self.end)?;
        let lacks_labels = is_outline(object) && metadata["labels"].is_null();
        let values = fields::selectable(&collection.kind).map(|f| fields::value_of(object, f));
        let entry = Entry {
            place: Place {
                offset: self.end,
                bytes: json.len(),
            },
            labels: (!lacks_labels).then(|| metadata["labels"].to_string().into()),
            fields: Vec::from_iter(values).join(BETWEEN_FIELDS).into(),
        };
        self.end += json.len() as u64;
        collection.entries.insert(key, entry);
        Ok(())
    }

    fn index_for(&mut self, object: &Value, resource: Option<&str>) -> Option<usize> {
        let namespaced = object["metadata"]["namespace"].is_string();
        let mut kind = Kind::new(
            object["apiVersion"].text(),
            object["kind"].text(),
            namespaced,
        )?;
        let is_same = |c: &Collection| c.kind.name == kind.name && c.kind.group == kind.group;
        if let Some(index) = self.collections.iter().position(is_same) {
            return Some(index);
        }
        if let Some((plural, group)) = resource.and_then(|resource| resource.split_once('.'))
            && group == kind.group
            && kinds::is_plain(plural)
        {
            kind.plural = plural.to_owned();
        }
        self.collections.push(Collection::new(kind, true));
        Some(self.collections.len() - 1)
    }

    pub(crate) fn json(&self, place: Place) -> io::Result<Vec<u8>> {
        let mut json = vec![0; place.bytes];
        self.file.read_exact_at(&mut json, place.offset)?;
        Ok(json)
    }

    pub(crate) fn object(&self, place: Place) -> io::Result<Value> {
        Ok(serde_json::from_slice(&self.json(place)?)?)
    }

    pub(crate) fn find(&self, resource: &str, namespace: &str, name: &str) -> Option<Value> {
        self.object(self.get(resource)?.place_of(namespace, name)?)
            .ok()
    }
}

impl Collection {
    fn new(kind: Kind, expected: bool) -> Self {
        Self {
            kind,
            coverage: Coverage::new(expected),
            entries: BTreeMap::new(),
        }
    }

    fn key(&self, namespace: &str, name: &str) -> String {
        let namespace = if self.kind.namespaced { namespace } else { "" };
        format!("{namespace}/{name}")
    }

    pub(crate) fn count(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn is_advertised(&self) -> bool {
        self.count() > 0 || self.coverage.is_advertised()
    }

    /// Returns whether the bundle has objects of this kind, or shows that there were none.
    pub(crate) fn was_collected(&self) -> bool {
        self.count() > 0 || self.coverage.has_lists()
    }

    /// Returns the namespace of each object, with repeats.
    pub(crate) fn namespaces(&self) -> impl Iterator<Item = &str> {
        let keys = self.entries.keys();
        keys.filter_map(|key| key.split('/').next().filter(|n| !n.is_empty()))
    }

    pub(crate) fn place_of(&self, namespace: &str, name: &str) -> Option<Place> {
        Some(self.entries.get(&self.key(namespace, name))?.place)
    }

    /// Returns the objects in `scope`. Fails if this kind cannot be selected by one of the fields.
    pub(crate) fn select(&self, scope: &Scope) -> Result<Vec<Place>, String> {
        let mut terms = Vec::new();
        for term in &scope.fields {
            let position = fields::selectable(&self.kind).position(|field| field == term.field);
            let unknown = || format!("field label not supported: {}", term.field);
            terms.push((position.ok_or_else(unknown)?, term));
        }
        terms.sort_by_key(|(position, _)| *position);

        let has_fields = |entry: &Entry| {
            terms.iter().all(|(position, term)| {
                let value = entry.fields.split(BETWEEN_FIELDS).nth(*position);
                (value == Some(&term.value)) != term.negated
            })
        };
        let has_labels = |entry: &Entry| match (&scope.labels, &entry.labels) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(selector), Some(labels)) => {
                selector.matches(&serde_json::from_str(labels).unwrap_or_default())
            }
        };
        let prefix = scope.namespace.as_ref().map(|n| self.key(n, ""));
        let prefix = prefix.unwrap_or_default();
        let entries = self.entries.range(prefix.clone()..);
        let entries = entries.take_while(|(key, _)| key.starts_with(&prefix));
        let selected = entries.filter(|(_, entry)| has_fields(entry) && has_labels(entry));
        Ok(selected.map(|(_, entry)| entry.place).collect())
    }
}

pub(crate) fn is_outline(object: &Value) -> bool {
    object["metadata"]["annotations"][OUTLINE].is_string()
}
