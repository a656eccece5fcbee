//! Records of CSV and TSV, as columns.
//!
//! The `csv` crate cannot skip the spaces before a quote, or refuse a quote that does not close,
//! and without those a stray quote swallows rows.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memmem};
use simdutf8::basic::from_utf8;

use crate::formulas::restore;
use crate::strings::{Strings, strip};

#[derive(Clone, Copy)]
pub struct Dialect {
    separator: [u8; 4],
    width: usize,
    pub quotes: bool,
}

impl Dialect {
    pub fn new(separator: char, quotes: bool) -> Self {
        let mut bytes = [0; 4];
        let width = separator.encode_utf8(&mut bytes).len();
        Self {
            separator: bytes,
            width,
            quotes,
        }
    }

    pub fn separator(&self) -> &[u8] {
        &self.separator[..self.width]
    }

    pub fn find_separator(self, text: &[u8]) -> Option<usize> {
        match self.separator() {
            [byte] => memchr(*byte, text),
            bytes => memmem::find(text, bytes),
        }
    }

    pub fn count_separators(self, text: &[u8]) -> usize {
        match self.separator() {
            [byte] => memchr_iter(*byte, text).count(),
            bytes => memmem::find_iter(text, bytes).count(),
        }
    }

    /// The cells of a record, without their quotes.
    pub fn cells(self, record: &[u8]) -> impl Iterator<Item = Cow<'_, [u8]>> {
        self.sources(record).map(Source::unquoted)
    }

    fn sources(self, record: &[u8]) -> impl Iterator<Item = Source<'_>> {
        let line = record.strip_suffix(b"\n").unwrap_or(record);
        let mut rest = Some(line.strip_suffix(b"\r").unwrap_or(line));
        std::iter::from_fn(move || {
            let text = rest?;
            let text = &text[text.iter().take_while(|&&byte| byte == b' ').count()..];
            let (mut size, mut n_quotes) = (self.find_end(text), 0);
            let mut inner = &text[..size];
            if let ([b'"', quoted @ ..], true) = (text, self.quotes) {
                let mut marks = memchr_iter(b'"', quoted);
                let close = loop {
                    match marks.next() {
                        Some(at) if quoted.get(at + 1) == Some(&b'"') => _ = marks.next(),
                        other => break other.unwrap_or(quoted.len()),
                    }
                    n_quotes += 1;
                };
                (inner, size) = (&quoted[..close], close + 2);
            }
            rest = text.get(size + self.width..);
            Some(Source { inner, n_quotes })
        })
    }

    /// The end of a cell that has no quotes around it.
    fn find_end(self, text: &[u8]) -> usize {
        match text {
            [b'"', ..] if self.quotes => 0,
            _ => self.find_separator(text).unwrap_or(text.len()),
        }
    }
}

/// A cell as it is written, but for the quotes around it.
struct Source<'a> {
    inner: &'a [u8],
    /// How many doubled quotes it holds.
    n_quotes: usize,
}

impl<'a> Source<'a> {
    fn unquoted(self) -> Cow<'a, [u8]> {
        if self.n_quotes == 0 {
            return self.inner.into();
        }
        let (mut cell, mut start) = (Vec::with_capacity(self.inner.len()), 0);
        for second in memchr_iter(b'"', self.inner).skip(1).step_by(2) {
            cell.extend_from_slice(&self.inner[start..second]);
            start = second + 1;
        }
        cell.extend_from_slice(&self.inner[start..]);
        cell.into()
    }
}

/// The columns at `positions`, which must rise, and the records that are not UTF-8.
///
/// Cells lose the spaces around them, and those that a record lacks are empty.
pub fn parse(
    records: &[&[u8]],
    dialect: Dialect,
    positions: &[usize],
) -> (Vec<Strings>, Vec<usize>) {
    let n_bytes = records.iter().map(|record| record.len()).sum();
    let column = |_| Strings::for_records(records, n_bytes, positions.len());
    let (mut columns, mut invalid) = (Vec::from_iter(positions.iter().map(column)), Vec::new());
    for (row, &record) in records.iter().enumerate() {
        let record = from_utf8(record).inspect_err(|_| invalid.push(row));
        let mut sources = dialect
            .sources(record.unwrap_or_default().as_bytes())
            .enumerate();
        for (column, &position) in columns.iter_mut().zip(positions) {
            let source = sources.find(|(at, _)| *at == position);
            let cell = source
                .map(|(_, source)| source.unquoted())
                .unwrap_or_default();
            column.push(restore(strip(from_utf8(&cell).unwrap_or_default())).as_bytes());
        }
    }
    (columns, invalid)
}
