//! Columns as the rows of a CSV file or of JSON Lines.

use memchr::{memchr, memchr_iter, memchr3, memmem};
use simdutf8::basic::from_utf8;

use crate::formulas::is_formula;
use crate::numbers::{push_float, push_integer, widen};
use crate::strings::View;
use crate::values::{NULL, NonFinite, push_number, push_string, push_value, reader};

pub enum Column<'a> {
    Texts {
        texts: View<'a>,
        /// For each row, which of the texts it has. Any other code is a missing value.
        codes: Option<&'a [i64]>,
        /// Whether they are values that are spelt already for the format, and so no texts.
        spelt: bool,
    },
    Integers(&'a [i64]),
    /// NaN is a missing value.
    Floats(&'a [f64]),
    ShortFloats(&'a [f32]),
}

enum Cell<'a> {
    Missing,
    Text(&'a str),
    Spelt(&'a [u8]),
    Integer(i64),
    Float(f64),
}

impl<'a> Column<'a> {
    pub fn n_rows(&self) -> usize {
        match self {
            Self::Texts { texts, codes, .. } => codes.map_or(texts.n_rows(), <[_]>::len),
            Self::Integers(values) => values.len(),
            Self::Floats(values) => values.len(),
            Self::ShortFloats(values) => values.len(),
        }
    }

    /// A guess, with room for its name, its quotes and some escapes.
    fn n_bytes(&self) -> usize {
        let texts = match self {
            Self::Texts { texts, .. } => texts.n_bytes(),
            _ => 0,
        };
        texts + texts / 8 + 24 * self.n_rows()
    }

    fn cell(&self, row: usize) -> Cell<'a> {
        let float = |value: f64| {
            if value.is_nan() {
                Cell::Missing
            } else {
                Cell::Float(value)
            }
        };
        match *self {
            Self::Texts {
                texts,
                codes,
                spelt,
            } => match codes.map_or(row, |codes| codes[row] as usize) {
                at if at >= texts.n_rows() => Cell::Missing,
                at if spelt => Cell::Spelt(texts.get(at)),
                at => from_utf8(texts.get(at)).map_or(Cell::Missing, Cell::Text),
            },
            Self::Integers(values) => Cell::Integer(values[row]),
            Self::Floats(values) => float(values[row]),
            Self::ShortFloats(values) => float(widen(values[row])),
        }
    }
}

/// The number of rows, and room for them. The columns must be of one length.
fn prepare(columns: &[Column]) -> (usize, Vec<u8>) {
    let n_bytes = columns.iter().map(Column::n_bytes).sum();
    (
        columns.first().map_or(0, Column::n_rows),
        Vec::with_capacity(n_bytes),
    )
}

/// As Python's `csv.writer`, with `\n` for a line end, and with formulas neutralised.
pub fn delimited(columns: &[Column], separator: u8) -> Vec<u8> {
    let (n_rows, mut out) = prepare(columns);
    for row in 0..n_rows {
        let start = out.len();
        for column in columns {
            match column.cell(row) {
                Cell::Missing => {}
                Cell::Text(text) => {
                    push_cell(&mut out, text.as_bytes(), is_formula(text), separator)
                }
                Cell::Spelt(value) => push_cell(&mut out, value, false, separator),
                Cell::Integer(value) => push_integer(&mut out, value),
                Cell::Float(value) => push_float(&mut out, value),
            }
            out.push(separator);
        }
        out.pop();
        // A row of one empty cell would look like no row.
        let end: &[u8] = if out.len() == start { b"\"\"\n" } else { b"\n" };
        out.extend_from_slice(end);
    }
    out
}

fn push_cell(out: &mut Vec<u8>, cell: &[u8], apostrophe: bool, separator: u8) {
    let quoted = memchr3(b'"', b'\n', separator, cell)
        .or_else(|| memchr(b'\r', cell))
        .is_some();
    out.extend(quoted.then_some(b'"'));
    out.extend(apostrophe.then_some(b'\''));
    let mut start = 0;
    if quoted {
        for quote in memchr_iter(b'"', cell) {
            out.extend_from_slice(&cell[start..=quote]);
            start = quote; // So that it is written twice.
        }
    }
    out.extend_from_slice(&cell[start..]);
    out.extend(quoted.then_some(b'"'));
}

/// An object of strict JSON for each row, each followed by `end`.
pub fn json(columns: &[Column], names: &[String], end: &str) -> Vec<u8> {
    let key = |(at, name): (usize, &String)| {
        let mut key = Vec::from(if at == 0 { "{" } else { ", " });
        push_string(&mut key, name);
        [&key[..], b": "].concat()
    };
    let keys: Vec<_> = names.iter().enumerate().map(key).collect();
    let non_finite = [memmem::Finder::new("NaN"), memmem::Finder::new("Infinity")];
    let (n_rows, mut out) = prepare(columns);
    for row in 0..n_rows {
        for (column, key) in columns.iter().zip(&keys) {
            out.extend_from_slice(key);
            match column.cell(row) {
                Cell::Missing => out.extend_from_slice(NULL),
                Cell::Text(text) => push_string(&mut out, text),
                Cell::Spelt(value) => push_strict(&mut out, value, &non_finite),
                Cell::Integer(value) => push_integer(&mut out, value),
                Cell::Float(value) => push_number(&mut out, value, NonFinite::Strict),
            }
        }
        out.push(b'}');
        out.extend_from_slice(end.as_bytes());
    }
    out
}

/// Copies a value's source, unless it may hold a number that strict JSON lacks.
fn push_strict(out: &mut Vec<u8>, source: &[u8], non_finite: &[memmem::Finder]) {
    let start = out.len();
    let is_lax = !source.starts_with(b"\"") && non_finite.iter().any(|w| w.find(source).is_some());
    if !is_lax || push_value(out, &mut reader(source), NonFinite::Strict).is_err() {
        out.truncate(start);
        out.extend_from_slice(source);
    }
}
