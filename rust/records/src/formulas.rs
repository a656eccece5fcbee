//! Cells that a spreadsheet would run. An apostrophe before one keeps it text.

use crate::strings::is_space;

/// Whether a cell needs the apostrophe. A plain number does not.
pub fn is_formula(cell: &str) -> bool {
    let bare = cell.trim_start_matches('\'');
    let starts = bare
        .trim_start_matches(is_space)
        .starts_with(['=', '+', '-', '@']);
    (starts || bare.starts_with(['\t', '\r'])) && !is_number(cell)
}

/// Takes the apostrophe off again, so that an output reads back with the same ids and labels.
pub fn restore(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|rest| is_formula(rest))
        .unwrap_or(cell)
}

fn is_number(cell: &str) -> bool {
    let digits = cell.strip_prefix(['+', '-']).unwrap_or(cell);
    digits
        .splitn(2, '.')
        .all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit()))
}
