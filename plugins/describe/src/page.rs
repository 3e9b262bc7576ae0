//! Collects lines of tab-separated cells and aligns them as Go's `text/tabwriter` does.
//!
//! The `tabwriter` crate is no substitute: it measures display width where Go counts code
//! points, and it does not know vertical tabs or form feeds.

use std::iter::repeat_n;

const INDENT: usize = 2;
const GUTTER: usize = 2;
const CELL_ENDS: [char; 2] = ['\t', '\x0b'];
const FORM_FEED: char = '\x0c';

#[derive(Default)]
pub(crate) struct Page {
    text: String,
}

impl Page {
    /// Tabs and newlines in `text` count as layout, even when they come from an object.
    pub(crate) fn line(&mut self, depth: usize, text: &str) {
        self.text.extend(repeat_n(' ', depth * INDENT));
        for character in text.chars() {
            // Escaping keeps the author of an annotation from controlling the reader's terminal.
            match character {
                '\x1b' => self.text.push_str("^["),
                '\r' => self.text.push_str("\\r"),
                _ => self.text.push(character),
            }
        }
        self.text.push('\n');
    }

    pub(crate) fn row(&mut self, depth: usize, cells: &[&str]) {
        self.line(depth, &cells.join("\t"));
    }

    /// Writes a row of column titles and the dashes under them.
    pub(crate) fn table_head(&mut self, titles: &[&str]) {
        let dashes: Vec<_> = titles.iter().map(|title| "-".repeat(title.len())).collect();
        self.row(1, titles);
        self.line(1, &dashes.join("\t"));
    }

    pub(crate) fn field(&mut self, depth: usize, name: &str, value: &str) {
        self.line(depth, &format!("{name}:\t{value}"));
    }

    pub(crate) fn field_unless_empty(&mut self, depth: usize, name: &str, value: &str) {
        if !value.is_empty() {
            self.field(depth, name, value);
        }
    }

    /// Writes the heading for `items`, which says `<none>` if there are none.
    pub(crate) fn heading<T>(&mut self, depth: usize, name: &str, items: &[T]) {
        let none = if items.is_empty() { "\t<none>" } else { "" };
        self.line(depth, &format!("{name}:{none}"));
    }

    /// Writes a field with one value on each line, or `<none>`.
    pub(crate) fn list(&mut self, depth: usize, name: &str, values: &[String]) {
        if values.is_empty() {
            self.field(depth, name, "<none>");
        } else {
            self.field(depth, name, &values.join("\n\t"));
        }
    }

    pub(crate) fn finish(self) -> String {
        let mut aligned = String::with_capacity(self.text.len() * 2);
        // No column continues past a form feed.
        for section in self.text.split(FORM_FEED) {
            align(section, &mut aligned);
        }
        // The empty piece after the last newline is not a line.
        aligned.pop();
        aligned
    }
}

/// A column is a run of adjacent lines that each have a tab after that cell.
fn align(section: &str, aligned: &mut String) {
    let rows: Vec<Vec<&str>> = section
        .split('\n')
        .map(|line| line.split(CELL_ENDS).collect())
        .collect();
    let mut widths: Vec<usize> = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let columns = row.len() - 1;
        widths.truncate(columns);
        for column in widths.len()..columns {
            let run = rows[index..].iter().take_while(|r| r.len() > column + 1);
            let widest = run.map(|r| r[column].chars().count()).max();
            widths.push(widest.unwrap_or_default() + GUTTER);
        }
        for (cell, width) in row.iter().zip(&widths) {
            aligned.push_str(cell);
            aligned.extend(repeat_n(' ', width - cell.chars().count()));
        }
        aligned.push_str(row[columns]);
        aligned.push('\n');
    }
}

pub(crate) fn or_none(text: &str) -> &str {
    if text.is_empty() { "<none>" } else { text }
}

/// Cuts `text` after `limit` bytes and marks the cut.
///
/// kubectl may cut through a character and print invalid UTF-8. Here such a part of a character
/// becomes U+FFFD.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}...", String::from_utf8_lossy(&text.as_bytes()[..limit]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_without_tabs_ends_the_column() {
        let mut page = Page::default();
        page.field(0, "A", "1");
        page.field(0, "Longer", "2");
        page.line(0, "Heading:");
        page.field(1, "B", "3");
        assert_eq!(page.finish(), "A:       1\nLonger:  2\nHeading:\n  B:  3\n");
    }

    #[test]
    fn a_cut_inside_a_character_leaves_valid_text() {
        assert_eq!(shorten("aé", 3), "aé");
        assert_eq!(shorten("aéb", 3), "aé...");
        assert_eq!(shorten("aéb", 2), "a\u{fffd}...");
    }
}
