//! Finding the records in a stream of text, a buffer at a time.

use memchr::{memchr2, memchr3};

use crate::delimited::Dialect;
use crate::stray_quotes::StrayQuotes;
use crate::strings::{is_blank, starts_visibly};

/// Where a record lies, with its line end, and what was noticed there.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    /// Its first and last line, counted from 1.
    pub lines: [usize; 2],
    pub n_cells: usize,
    pub note: Note,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Note {
    Nothing,
    /// It has the letters of the header.
    LikeHeader,
    /// A cell opens with a quote that does not close at its end. The record is just that line.
    OpenQuote,
    /// Stray quotes have made one record of several.
    MergedRows,
}

/// Lines end at `\n`, `\r\n` or `\r`. Blank records are passed over.
pub struct Cutter {
    line: usize,
    table: Option<Table>,
}

/// What a file of delimited text needs besides.
struct Table {
    dialect: Dialect,
    comments: Vec<String>,
    header: Option<Vec<u8>>,
    strays: StrayQuotes,
}

impl Cutter {
    /// A record is a line, and the first has the number `line`.
    pub fn lines(line: usize) -> Self {
        Self { line, table: None }
    }

    /// The first record is the header. Lines that start with one of `comments` are passed over.
    pub fn delimited(line: usize, dialect: Dialect, comments: Vec<String>) -> Self {
        let table = Some(Table {
            strays: StrayQuotes::new(dialect),
            dialect,
            comments,
            header: None,
        });
        Self { line, table }
    }

    /// The number of the next line.
    pub fn line(&self) -> usize {
        self.line
    }

    /// After the last record: lines that stray quotes may have merged, and whether that is sure.
    pub fn doubt(&self) -> Option<([usize; 2], bool)> {
        self.table.as_ref()?.strays.doubt()
    }

    /// The first whole records of `data`, until they reach either limit, and the bytes used up.
    pub fn cut(
        &mut self,
        data: &[u8],
        is_last: bool,
        max_rows: usize,
        max_bytes: usize,
    ) -> (Vec<Span>, usize) {
        let (mut spans, mut start) = (Vec::new(), 0);
        while start < data.len().min(max_bytes) && spans.len() < max_rows {
            let rest = Rest {
                data: &data[start..],
                is_last,
            };
            let table = self.table.as_mut();
            let is_comment = table
                .as_ref()
                .is_some_and(|table| table.is_comment(rest.data));
            let extent = match &table {
                Some(table) if !is_comment => rest.record(table.dialect),
                _ => rest.line(),
            };
            let Some(extent) = extent else { break };
            let record = &rest.data[..extent.size];
            let mut span = Span {
                start,
                end: start + extent.size,
                lines: [self.line, self.line + extent.n_breaks],
                n_cells: extent.n_cells,
                note: extent.note,
            };
            let is_row = match table {
                Some(table) => !is_comment && table.examine(record, &mut span),
                None => !is_blank(record),
            };
            (start, self.line) = (span.end, span.lines[1] + 1);
            if is_row {
                spans.push(span);
            }
        }
        (spans, start)
    }
}

impl Table {
    fn is_comment(&self, rest: &[u8]) -> bool {
        self.comments.iter().any(|mark| {
            let indent = rest.iter().take_while(|byte| b" \t".contains(byte)).count();
            rest[indent..].starts_with(mark.as_bytes())
        })
    }

    /// Notes what is odd about a record, and says whether it has a cell that is not blank.
    fn examine(&mut self, record: &[u8], span: &mut Span) -> bool {
        if span.note == Note::OpenQuote {
            return true;
        }
        let dialect = self.dialect;
        if self.header.is_none() {
            self.strays.header(record);
        }
        if self.strays.merges_rows(record, span) {
            span.note = Note::MergedRows;
        }
        let is_added = |byte: &u8| b"\" ".contains(byte) || dialect.separator().contains(byte);
        let start = record.iter().take_while(|byte| is_added(byte)).count();
        if !starts_visibly(&record[start..]) && dialect.cells(record).all(|cell| is_blank(&cell)) {
            return false;
        }
        // Where files were joined, a header may differ in quotes, spaces and a byte-order mark.
        let counts = |byte: &u8| !is_added(byte) && !b"\t\r\n\xEF\xBB\xBF".contains(byte);
        let letters = record.iter().copied().filter(counts);
        match &self.header {
            None => self.header = Some(letters.collect()),
            Some(header)
                if span.note == Note::Nothing && header.iter().copied().eq(letters.clone()) =>
            {
                span.note = Note::LikeHeader;
            }
            Some(_) => {}
        }
        true
    }
}

/// The bytes from the start of a record. A method gives `None` if it needs more of them.
#[derive(Clone, Copy)]
struct Rest<'a> {
    data: &'a [u8],
    is_last: bool,
}

struct Extent {
    size: usize,
    /// The line ends inside its cells.
    n_breaks: usize,
    n_cells: usize,
    note: Note,
}

impl Rest<'_> {
    /// Where the next line starts, given the first byte of a line end or the end of the data.
    fn after_break(self, at: usize) -> Option<usize> {
        match self.data[at..] {
            [b'\r', b'\n', ..] => Some(at + 2),
            [] | [b'\r'] => self.is_last.then_some(self.data.len()),
            _ => Some(at + 1),
        }
    }

    fn line(self) -> Option<Extent> {
        let at = memchr2(b'\n', b'\r', self.data).unwrap_or(self.data.len());
        Some(Extent {
            size: self.after_break(at)?,
            n_breaks: 0,
            n_cells: 1,
            note: Note::Nothing,
        })
    }

    /// The next quote or line end, or else the end of the data.
    fn next_mark(self, from: usize) -> usize {
        memchr3(b'"', b'\n', b'\r', &self.data[from..]).map_or(self.data.len(), |at| from + at)
    }

    /// As in Python's `csv`, a quote counts only at the start of a cell, after any spaces.
    fn record(self, dialect: Dialect) -> Option<Extent> {
        let (data, separator) = (self.data, dialect.separator());
        let (mut at, mut n_breaks, mut n_cells) = (0, 0, 1);
        loop {
            let mark = self.next_mark(at);
            n_cells += dialect.count_separators(&data[at..mark]);
            if data.get(mark) != Some(&b'"') {
                return Some(Extent {
                    size: self.after_break(mark)?,
                    n_breaks,
                    n_cells,
                    note: Note::Nothing,
                });
            }
            at = mark + 1;
            let n_spaces = data[..mark]
                .iter()
                .rev()
                .take_while(|&&b| b == b' ')
                .count();
            let before = &data[..mark - n_spaces];
            if !dialect.quotes || !(before.is_empty() || before.ends_with(separator)) {
                continue;
            }
            let closes = loop {
                at = self.next_mark(at);
                match data[at..] {
                    [b'"', b'"', ..] => at += 2,
                    [b'"', b'\n' | b'\r', ..] => break true,
                    [b'"', ref after @ ..] if after.len() >= separator.len() || self.is_last => {
                        break after.is_empty() || after.starts_with(separator);
                    }
                    [] if self.is_last => break false,
                    [] | [b'"', ..] => return None,
                    _ => (at, n_breaks) = (self.after_break(at)?, n_breaks + 1),
                }
            };
            if !closes {
                let note = Note::OpenQuote;
                return self.line().map(|line| Extent { note, ..line });
            }
            at += 1;
        }
    }
}
