//! Watches the quoted rows of a file, for a cell whose lines are rows of their own.
//!
//! That is so if their ids count on from the row's. It is also so if each line has all the cells of
//! a row, and no other cell shows that the file was written with quoting. If one does, there is a
//! doubt, unless the file has other cells of several lines. In a table of one column any line
//! could be a row, so there is a doubt if just one cell needs its quotes.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memmem, memrchr2};

use crate::cut::Span;
use crate::delimited::Dialect;
use crate::strings::{is_blank, is_space};

pub struct StrayQuotes {
    dialect: Dialect,
    suspect: Option<[usize; 2]>,
    /// The first cell of several lines, in a table of one column.
    in_one_column: Option<[usize; 2]>,
    header_is_quoted: bool,
    /// Whether some cell is surely of several lines.
    has_lines: bool,
    /// Whether some cell needed its quotes.
    quoting: bool,
}

impl StrayQuotes {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            suspect: None,
            in_one_column: None,
            header_is_quoted: false,
            has_lines: false,
            quoting: false,
        }
    }

    pub fn header(&mut self, record: &[u8]) {
        self.header_is_quoted = record.trim_ascii_start().starts_with(b"\"");
        self.quoting = self.header_is_quoted;
    }

    /// Takes note of a record, and says whether it is surely several rows.
    pub fn merges_rows(&mut self, record: &[u8], span: &Span) -> bool {
        if span.lines[0] < span.lines[1] {
            return self.several_lines(record, span);
        }
        if !self.quoting && memchr(b'"', record).is_some() {
            // A "" that is still in the cell was typed there, and no writer doubled it.
            let pairs = |text: &[u8]| memmem::find_iter(text, b"\"\"").count();
            let typed = || self.dialect.cells(record).map(|cell| pairs(&cell)).sum();
            self.quoting =
                self.dialect.count_separators(record) >= span.n_cells || pairs(record) > typed();
        }
        false
    }

    /// Lines that stray quotes may have merged, and whether the file must be refused for them.
    pub fn doubt(&self) -> Option<([usize; 2], bool)> {
        if let (Some(lines), false) = (self.suspect, self.quoting) {
            return Some((lines, true));
        }
        let lines = if self.quoting {
            self.suspect
        } else {
            self.in_one_column
        };
        Some((lines.filter(|_| !self.has_lines)?, false))
    }

    fn several_lines(&mut self, record: &[u8], span: &Span) -> bool {
        let (dialect, text) = (self.dialect, record.trim_ascii_end());
        let last = &text[memrchr2(b'\n', b'\r', text).map_or(0, |at| at + 1)..];
        if self.header_is_quoted || (self.has_lines && self.id(last).is_none()) {
            return false;
        }
        let has_break = |cell: &Cow<[u8]>| memchr2(b'\n', b'\r', cell).is_some();
        let cell = dialect.cells(record).find(has_break).unwrap_or_default();
        let lines = record.split(|byte| b"\n\r".contains(byte));
        let lines: Vec<_> = lines.filter(|line| !is_blank(line)).collect();
        let has_separator = dialect.find_separator(&cell).is_some();
        if has_separator && self.count_on(&lines) {
            return true;
        }
        let is_row = |line: &&[u8]| dialect.count_separators(line) + 1 == span.n_cells;
        if span.n_cells == 1 && !(self.in_one_column.is_some() || self.quoting || has_separator) {
            self.in_one_column = Some(span.lines);
        } else if self.splits(&cell) && span.n_cells > 1 && lines.iter().all(is_row) {
            self.suspect.get_or_insert(span.lines);
        } else {
            (self.quoting, self.has_lines) = (true, true);
        }
        false
    }

    /// The letters and the number of a first cell such as `T-7`.
    fn id<'a>(&self, line: &'a [u8]) -> Option<(&'a str, i64)> {
        let cell = str::from_utf8(&line[..self.dialect.find_separator(line)?]).ok()?;
        let prefix = cell.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let digits = &cell[prefix.len()..];
        let is_id = digits.len() <= 18 && !prefix.contains(|c| is_space(c) || c.is_ascii_digit());
        Some((prefix, digits.parse().ok().filter(|_| is_id)?))
    }

    /// Whether they start with ids such as T-7, T-8 and T-9.
    fn count_on(&self, lines: &[&[u8]]) -> bool {
        let first = lines.first().and_then(|line| self.id(line));
        first.is_some_and(|(prefix, number)| {
            (number..)
                .zip(lines)
                .all(|(number, line)| self.id(line) == Some((prefix, number)))
        })
    }

    /// Whether its separators could be a table's. In prose, a space or a line's end follows.
    fn splits(&self, cell: &[u8]) -> bool {
        let separator = String::from_utf8_lossy(self.dialect.separator());
        let cell = String::from_utf8_lossy(cell);
        let mut parts = cell.split(&*separator).skip(1);
        if separator == "\t" {
            return parts.next().is_some();
        }
        !parts.clone().any(|part| part.starts_with(' '))
            && parts.any(|part| part.starts_with(|letter| !is_space(letter)))
    }
}
