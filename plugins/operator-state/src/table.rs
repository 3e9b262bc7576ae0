//! Aligned tables for people to read.

use std::io::Write;

use tabwriter::TabWriter;

/// Makes one row. Control characters become spaces, so that no cell can break the table.
pub(crate) fn row(cells: &[&str]) -> String {
    let clean = |cell: &&str| match *cell {
        "" => "-".to_owned(),
        cell => cell.replace(char::is_control, " "),
    };
    Vec::from_iter(cells.iter().map(clean)).join("\t") + "\n"
}

pub(crate) fn aligned(rows: &str) -> Vec<u8> {
    let mut table = TabWriter::new(Vec::new()).padding(3);
    let written = table.write_all(rows.as_bytes()).ok();
    let table = written.and_then(|()| table.into_inner().ok());
    table.expect("writing to memory cannot fail")
}
