//! Aligns tab-separated lines as kubectl does.
//!
//! The `tabwriter` crate differs in two ways: it measures display width where kubectl counts
//! characters, and it forgets a column's width after a shorter line.

use std::io::{self, Write};

const MINIMUM_WIDTH: usize = 6;
const GAP: usize = 3;
const CELL_ENDS: [char; 2] = ['\t', '\x0b'];

pub(crate) fn write_aligned(lines: &[String], output: &mut dyn Write) -> io::Result<()> {
    let mut widths = Vec::new();
    let mut columns_above = 0;
    let mut aligned = String::new();
    for (index, line) in lines.iter().enumerate() {
        // Measure a column at the line where it starts, over all lines down to the first that lacks
        // it.
        let columns = padded_cells(line).count();
        widths.resize(widths.len().max(columns), MINIMUM_WIDTH);
        for (column, width) in widths
            .iter_mut()
            .enumerate()
            .take(columns)
            .skip(columns_above)
        {
            *width = lines[index..]
                .iter()
                .map_while(|line| padded_cells(line).nth(column))
                .map(|cell| cell.chars().count() + GAP)
                .fold(*width, usize::max);
        }
        columns_above = columns;

        aligned.clear();
        for (cell, width) in padded_cells(line).zip(&widths) {
            aligned.push_str(cell);
            aligned.extend(std::iter::repeat_n(' ', width - cell.chars().count()));
        }
        aligned.extend(line.rsplit(CELL_ENDS).next());
        aligned.push('\n');
        output.write_all(aligned.as_bytes())?;
    }
    Ok(())
}

/// Returns every cell but the last, which is neither measured nor padded.
fn padded_cells(line: &str) -> impl Iterator<Item = &str> {
    line.split_inclusive(CELL_ENDS)
        .filter_map(|cell| cell.strip_suffix(CELL_ENDS))
}
