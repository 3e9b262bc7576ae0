//! Prints the tables that the API server renders, as `kubectl get` does.

use std::io::{self, Write};

use serde_json::Value;

use crate::{columns, number};

#[derive(Clone, Copy, Debug, Default)]
pub struct TableOptions {
    /// Like `-o wide`, this also shows the columns whose priority is not 0.
    pub wide: bool,
    /// Like `--all-namespaces`, this adds a first column with each object's namespace.
    pub with_namespace: bool,
}

/// Collects the pages of one list. Column widths depend on every row, so nothing is printed until
/// [`Table::write`].
#[derive(Clone, Debug)]
pub struct Table {
    options: TableOptions,
    columns: Vec<Column>,
    /// The heading and then the rows, with tabs between cells. This is empty until there is a row.
    lines: Vec<String>,
}

#[derive(Clone, Debug)]
struct Column {
    heading: String,
    shown: bool,
}

impl Table {
    pub fn new(options: TableOptions) -> Self {
        Self {
            options,
            columns: Vec::new(),
            lines: Vec::new(),
        }
    }

    /// Adds the rows of a `meta.k8s.io/v1` `Table` whose `object.metadata` passes `keep`.
    ///
    /// The first page that defines columns defines them for all.
    pub fn add_page(&mut self, page: &Value, keep: &dyn Fn(&Value) -> bool) {
        if self.columns.is_empty() {
            self.columns = elements(&page["columnDefinitions"])
                .map(|definition| Column {
                    heading: upper_case(definition["name"].as_str().unwrap_or_default()),
                    shown: self.options.wide || definition["priority"].as_i64().unwrap_or(0) == 0,
                })
                .collect();
        }
        for row in elements(&page["rows"]) {
            let metadata = &row["object"]["metadata"];
            if !keep(metadata) {
                continue;
            }
            if self.lines.is_empty() {
                let headings = self.columns.iter().map(|column| column.heading.clone());
                self.lines.push(self.line("NAMESPACE".into(), headings));
            }
            let cells = elements(&row["cells"]).map(cell);
            self.lines
                .push(self.line(cell(&metadata["namespace"]), cells));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Writes nothing at all when there are no rows.
    pub fn write(self, output: &mut dyn Write) -> io::Result<()> {
        columns::write_aligned(&self.lines, output)
    }

    fn line(&self, namespace: String, cells: impl Iterator<Item = String>) -> String {
        let shown = cells
            .zip(&self.columns)
            .filter_map(|(cell, column)| column.shown.then_some(cell));
        let namespace = self.options.with_namespace.then_some(namespace);
        let cells: Vec<_> = namespace.into_iter().chain(shown).collect();
        cells.join("\t")
    }
}

fn elements(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// Converts to upper case as Go does, one character for one, so `ß` stays as it is.
fn upper_case(name: &str) -> String {
    name.chars()
        .map(|character| match character.to_uppercase() {
            mut upper if upper.len() == 1 => upper.next().unwrap_or(character),
            _ => character,
        })
        .collect()
}

/// Formats a cell as kubectl does: cut at the first line break, with ESC shown as `^[`.
fn cell(value: &Value) -> String {
    if value.is_null() {
        return String::new();
    }
    let mut text = go_text(value);
    if let Some(line_end) = text.find(['\n', '\r', '\x0c']) {
        text.replace_range(line_end.., "...");
    }
    text.replace('\x1b', "^[")
}

/// Formats a JSON value like Go's `%v`.
fn go_text(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".to_owned(),
        Value::Bool(it) => it.to_string(),
        Value::Number(it) => number::in_table(it),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(go_text).collect();
            format!("[{}]", items.join(" "))
        }
        Value::Object(map) => {
            let entries: Vec<_> = map
                .iter()
                .map(|(key, value)| format!("{key}:{}", go_text(value)))
                .collect();
            format!("map[{}]", entries.join(" "))
        }
    }
}
