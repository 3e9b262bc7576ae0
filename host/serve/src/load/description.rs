//! Splits the text of `kubectl describe` into its fields.

use std::iter;

/// One object's fields, each with its lines. A field's first line is the text after its colon.
#[derive(Default)]
pub(super) struct Description {
    fields: Vec<(String, Vec<String>)>,
}

impl Description {
    pub(super) fn each(lines: impl Iterator<Item = String>) -> impl Iterator<Item = Self> {
        let starts_object = |line: &String| line.starts_with("Name:  ");
        let mut lines = lines
            .skip_while(move |line| !starts_object(line))
            .peekable();
        iter::from_fn(move || {
            let mut description = Self::default();
            description.add(lines.next()?);
            while let Some(line) = lines.next_if(|line| !starts_object(line)) {
                description.add(line);
            }
            Some(description)
        })
    }

    fn add(&mut self, line: String) {
        // Events come last, and a message's further lines are not indented.
        let in_events = self.fields.last().is_some_and(|(name, _)| name == "Events");
        match line
            .split_once(':')
            .filter(|_| !in_events && !line.starts_with(' '))
        {
            Some((name, value)) => {
                // The name is replaced by spaces, so that the value keeps its column.
                let first = format!("{:width$}{value}", "", width = name.len().min(80) + 1);
                self.fields.push((name.to_owned(), vec![first]));
            }
            None => {
                if let Some((_, lines)) = self.fields.last_mut() {
                    lines.push(line);
                }
            }
        }
    }

    /// Returns a field's lines with their indentation, except those that are empty or `<none>`.
    pub(super) fn lines(&self, field: &str) -> impl Iterator<Item = &str> {
        let found = self.fields.iter().find(|(name, _)| name == field);
        let lines = found.into_iter().flat_map(|(_, lines)| lines);
        lines
            .map(String::as_str)
            .filter(|line| !matches!(line.trim(), "" | "<none>"))
    }

    pub(super) fn value(&self, field: &str) -> &str {
        self.lines(field).next().unwrap_or_default().trim()
    }

    /// Returns the keys and values of lines such as `KEY: VALUE` or `KEY=VALUE`.
    pub(super) fn pairs(&self, field: &str, between: char) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self
            .lines(field)
            .filter_map(move |line| line.split_once(between));
        pairs.map(|(key, value)| (key.trim(), value.trim()))
    }
}

/// Returns the cells of a row that are not empty. Two or more spaces separate cells.
pub(super) fn cells(row: &str) -> Vec<&str> {
    let cells = row.split("  ").map(str::trim);
    cells.filter(|cell| !cell.is_empty()).collect()
}

/// Returns the first `N` cells of a row, and the text after them.
pub(super) fn leading_cells<const N: usize>(mut row: &str) -> Option<([&str; N], &str)> {
    let mut cells = [""; N];
    for cell in &mut cells {
        row = row.trim_start();
        (*cell, row) = row.split_once("  ").unwrap_or((row, ""));
    }
    (!cells.contains(&"")).then_some((cells, row.trim_start()))
}

/// Splits the end of a row into one word, such as a reason, and a message. Either may be empty.
pub(super) fn word_and_message(rest: &str) -> (&str, &str) {
    match leading_cells(rest) {
        Some(([word], message)) if !word.replace(", ", "").contains(' ') => (word, message),
        _ => ("", rest),
    }
}
