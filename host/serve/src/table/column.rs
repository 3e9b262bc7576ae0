//! A table's column, and the helpers that compute its cells.

use gather_kube::{Json, age};
use serde_json::Value;

pub(super) const UNKNOWN: &str = "<unknown>";

pub(super) struct Column {
    pub(super) name: &'static str,
    pub(super) only_wide: bool,
    pub(super) cell: fn(&Row<'_>) -> Value,
}

/// An object, and the time of collection in Unix seconds.
pub(super) struct Row<'a> {
    pub(super) object: &'a Value,
    pub(super) now: i64,
}

pub(super) const fn column(name: &'static str, cell: fn(&Row<'_>) -> Value) -> Column {
    Column {
        name,
        only_wide: false,
        cell,
    }
}

/// Makes a column that kubectl shows only with `-o wide`.
pub(super) const fn wide(name: &'static str, cell: fn(&Row<'_>) -> Value) -> Column {
    Column {
        only_wide: true,
        ..column(name, cell)
    }
}

pub(super) const NAME: Column = column("Name", |row| row.at("metadata.name").clone());
pub(super) const AGE: Column = column("Age", |row| {
    row.age(row.at("metadata.creationTimestamp")).into()
});

impl Row<'_> {
    pub(super) fn at(&self, path: &str) -> &Value {
        self.object.at(path)
    }

    pub(super) fn text(&self, path: &str) -> Value {
        self.at(path).text().into()
    }

    pub(super) fn number(&self, path: &str) -> Value {
        self.at(path).int().into()
    }

    pub(super) fn age(&self, time: &Value) -> String {
        age::format(time.time(), self.now)
    }
}

pub(super) fn or(text: &str, otherwise: &str) -> Value {
    if text.is_empty() { otherwise } else { text }.into()
}

pub(super) fn or_none(text: &str) -> Value {
    or(text, "<none>")
}

pub(super) fn joined<T: AsRef<str>>(parts: impl IntoIterator<Item = T>) -> String {
    let parts = parts.into_iter().map(|part| part.as_ref().to_owned());
    Vec::from_iter(parts).join(",")
}

pub(super) fn labels(map: &Value) -> Value {
    or_none(&joined(map.pairs().iter().map(|(k, v)| format!("{k}={v}"))))
}
