//! Records of JSON Lines and CSV as columns of text, and columns as records again.
//!
//! `cut` finds where each record lies, in one quick serial pass. `json` and `delimited` then parse
//! any of them, on any thread. Cells come out as Python's `json` and `csv` modules would give them.

pub mod cut;
pub mod delimited;
pub mod formulas;
pub mod json;
mod numbers;
mod stray_quotes;
pub mod strings;
mod values;
pub mod write;
