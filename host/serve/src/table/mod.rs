//! The tables that the API server makes for `kubectl get`.

mod cluster;
mod column;
mod pod;
mod workloads;

use jiff::Timestamp;
use serde_json::{Value, json};

use self::column::{AGE, Column, NAME, Row};
use crate::kinds::Kind;

pub(crate) struct Table {
    columns: Vec<Column>,
    now: Timestamp,
    /// `--sort-by` needs more of each object than its metadata.
    whole_objects: bool,
}

impl Table {
    pub(crate) fn new(kind: &Kind, now: Timestamp, whole_objects: bool) -> Self {
        let resource = kind.resource();
        let columns = match resource.as_str() {
            "pods" => Some(pod::columns()),
            _ => workloads::columns(&resource).or_else(|| cluster::columns(&resource)),
        };
        Self {
            columns: columns.unwrap_or_else(|| vec![NAME, AGE]),
            now,
            whole_objects,
        }
    }

    /// Returns the table without its rows.
    pub(crate) fn head(&self) -> Value {
        let columns = self.columns.iter().map(|column| {
            let format = if column.name == NAME.name { "name" } else { "" };
            let priority = u8::from(column.only_wide);
            json!({"name": column.name, "type": "string", "format": format, "priority": priority})
        });
        let columns: Value = columns.collect();
        json!({"kind": "Table", "apiVersion": "meta.k8s.io/v1", "columnDefinitions": columns})
    }

    pub(crate) fn row(&self, mut object: Value) -> Value {
        let row = Row {
            object: &object,
            now: self.now.as_second(),
        };
        let cells: Value = self.columns.iter().map(|c| (c.cell)(&row)).collect();
        if !self.whole_objects {
            let metadata = object["metadata"].take();
            object = json!({"kind": "PartialObjectMetadata", "apiVersion": "meta.k8s.io/v1"});
            object["metadata"] = metadata;
        }
        Value::from_iter([("cells", cells), ("object", object)])
    }
}
