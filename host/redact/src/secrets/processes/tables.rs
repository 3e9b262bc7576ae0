//! Finds command lines in the tables of `ps` and `nvidia-smi`, which are recognized by their
//! headings.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::arguments::{Arguments, is_path};
use crate::edit::{Edit, Piece};
use crate::secrets::shapes::compile;
use crate::text::{Margin, contains, is_space, skip};

/// What the next line is expected to be.
#[derive(Clone, Copy)]
pub(super) enum Table {
    Ps(Columns),
    /// The line after `=== Process PID ===`. In older bundles it is a bare command line if `ps`
    /// failed.
    Process,
    /// A row under `Process name` in the output of `nvidia-smi`.
    Summary,
    /// A field after `Process ID` in the output of `nvidia-smi -q`.
    Query,
}

/// The positions of columns in a heading of `ps`.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    pid: usize,
    started: Option<usize>,
    command: usize,
}

/// Masks the piece if it is a row of `table`. Returns the table that the next line may belong to.
pub(super) fn find(piece: Piece<'_>, table: Option<Table>, edits: &mut Vec<Edit>) -> Option<Table> {
    let line = piece.bytes;
    if !piece.starts_line {
        if table.is_some() {
            edits.push(Edit::mask(0..line.len()));
        }
        return table;
    }
    let start = Margin::of(line).text;
    let text = &line[start..];
    let mut mask = |range| Arguments::with_program().mask_words(line, range, edits);
    match table {
        Some(Table::Ps(columns)) => {
            if let Some(command) = columns.command_start(line, start) {
                mask(command..line.len());
                return table;
            }
        }
        Some(Table::Process) if heading(text).is_none() && !text.ends_with(b" not found") => {
            mask(start..line.len());
        }
        Some(Table::Summary) if text.starts_with(b"|") => {
            mask_summary_row(line, edits);
            return table;
        }
        Some(Table::Query) if text.starts_with(b"Type ") => return table,
        Some(Table::Query) if text.starts_with(b"Name ") => {
            let colon = skip(line, start, |byte| byte != b':');
            mask(line.len().min(colon + 1)..line.len());
        }
        _ => {}
    }
    heading(text)
}

fn heading(text: &[u8]) -> Option<Table> {
    if text.starts_with(b"=== Process ") {
        Some(Table::Process)
    } else if text.starts_with(b"Process ID ") {
        Some(Table::Query)
    } else if text.starts_with(b"|") && contains(text, " Process name ") {
        Some(Table::Summary)
    } else {
        Columns::of(text).map(Table::Ps)
    }
}

impl Columns {
    fn of(heading: &[u8]) -> Option<Columns> {
        let names = || heading.split(|&b| is_space(b)).filter(|it| !it.is_empty());
        if !matches!(names().next_back()?, b"COMMAND" | b"CMD" | b"ARGS") {
            return None;
        }
        let position = |wanted: &[u8]| names().position(|name| name == wanted);
        let columns = Columns {
            pid: position(b"PID")?,
            started: position(b"STARTED"),
            command: names().count() - 1,
        };
        // `fuser` has such a heading too, but shows no arguments.
        position(b"ACCESS").is_none().then_some(columns)
    }

    /// Returns where the command begins, or `None` if the line is not a row of the table.
    fn command_start(self, line: &[u8], mut end: usize) -> Option<usize> {
        let mut next_field = || {
            let start = skip(line, end, is_space);
            end = skip(line, start, |byte| !is_space(byte));
            &line[start..end]
        };
        for column in 0..self.command {
            let field = next_field();
            if column == self.pid && !field.first().is_some_and(u8::is_ascii_digit) {
                return None;
            }
            // A process that is older than a day started on a date, such as `Dec 24`.
            if Some(column) == self.started && !field.contains(&b':') {
                next_field();
            }
        }
        Some(end)
    }
}

fn mask_summary_row(line: &[u8], edits: &mut Vec<Edit>) {
    static ROW: LazyLock<Regex> =
        LazyLock::new(|| compile(r" \d+ +[CGMO](?:\+[CGMO])* +(\S.*?) +(?:\d+MiB|N/A) *\|\s*$"));
    let Some(name) = ROW.captures(line).and_then(|row| row.get(1)) else {
        return;
    };
    let Range { mut start, end } = name.range();
    // nvidia-smi cuts off the start of a long name, so the first word may be the end of any
    // argument.
    if name.as_bytes().starts_with(b"...") {
        start += 3;
        let first = &line[start..skip(line, start, |byte| !is_space(byte))];
        if !(is_path(first) && contains(first, "bin/")) {
            return edits.push(Edit::mask(start..end));
        }
    }
    Arguments::with_program().mask_words(line, start..end, edits);
}
