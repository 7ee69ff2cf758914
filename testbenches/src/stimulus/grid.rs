//! Cells laid out in columns.

use std::fmt::Write;

/// One long cell does not widen its whole column beyond this.
const WIDEST: usize = 44;

/// Rows of cells, each with the comment that follows it. A row with no cells is only its comment.
pub(super) fn align(rows: &[(Vec<String>, &str)]) -> String {
    let mut widths = vec![0; rows.iter().map(|row| row.0.len()).max().unwrap_or(0)];
    for (column, cell) in rows.iter().flat_map(|row| row.0.iter().enumerate()) {
        widths[column] = widths[column].max(cell.chars().count().min(WIDEST));
    }
    let mut text = String::new();
    for (cells, comment) in rows {
        for (cell, width) in cells.iter().zip(&widths) {
            // Writing to a string cannot fail.
            let _ = write!(text, "| {cell:width$} ");
        }
        let end = if cells.is_empty() { "" } else { "| " };
        text += format!("{end}{comment}").trim_end();
        text.push('\n');
    }
    text
}

/// A cell's own text, and after it in brackets what was seen.
pub(super) fn with_seen(own: &str, seen: &str) -> String {
    if seen.is_empty() { own.into() } else { format!("{own} ({seen})").trim_start().into() }
}
