//! Lines that each hold a JSON object, as columns.

use foldhash::HashMap;
use jiter::{Jiter, JiterResult, Peek};
use simdutf8::basic::from_utf8;

use crate::strings::{Strings, strip};
use crate::values::{NULL, items, next_source, pick, push_cell, reader};

/// A column to read: the key `name` if a record has it, and otherwise the field at `path`.
pub struct Field {
    pub name: String,
    pub path: Vec<String>,
    /// Whether its values are also wanted as JSON.
    pub typed: bool,
}

pub struct Column {
    pub cells: Strings,
    /// Each value's source text, or `null`.
    pub sources: Option<Strings>,
    /// Whether any record has the field.
    pub seen: bool,
}

pub struct Parsed {
    pub columns: Vec<Column>,
    /// The records that were left empty: those that jiter refuses, and those that are marked.
    pub irregular: Vec<usize>,
    /// The path of each key, in the order of their finding.
    pub paths: Vec<Vec<String>>,
}

/// A record that has both keys of a pair of `marks` is irregular. Paths are listed down to `depth`.
pub fn parse(records: &[&[u8]], fields: &[Field], marks: &[[String; 2]], depth: usize) -> Parsed {
    let n_bytes = records.iter().map(|record| record.len()).sum();
    let strings = || Strings::for_records(records, n_bytes, fields.len());
    let column = |field: &Field| Column {
        cells: strings(),
        sources: field.typed.then(strings),
        seen: false,
    };
    let mut parser = Parser {
        keys: Keys::new(fields, marks),
        fields,
        depth,
        columns: fields.iter().map(column).collect(),
        found: vec![Found::Nothing; fields.len()],
    };
    let (mut irregular, mut tape) = (Vec::new(), Vec::new());
    for (row, record) in records.iter().enumerate() {
        // The tape is where jiter unescapes a string. Passed on, it is allocated once.
        let mut json = Jiter::with_tape(record, tape).with_allow_inf_nan();
        let is_regular = from_utf8(record).is_ok() && parser.record(&mut json).unwrap_or(false);
        tape = json.into_tape();
        if !is_regular {
            irregular.push(row);
        }
        parser.end_row(is_regular);
    }
    Parsed {
        columns: parser.columns,
        irregular,
        paths: parser.keys.paths,
    }
}

/// What the record in hand has for a field.
#[derive(Clone, Copy)]
enum Found<'a> {
    Nothing,
    /// A string under its name, whose cell is written already.
    Text(&'a [u8]),
    Value(&'a [u8]),
    /// The value of the first key of its path.
    Root(&'a [u8]),
}

struct Parser<'a> {
    keys: Keys,
    fields: &'a [Field],
    depth: usize,
    columns: Vec<Column>,
    found: Vec<Found<'a>>,
}

impl<'a> Parser<'a> {
    /// Writes the cells of a record, and says whether it is free of marks.
    fn record(&mut self, json: &mut Jiter<'a>) -> JiterResult<bool> {
        self.found.fill(Found::Nothing);
        let mut marks = 0;
        let mut next = json.next_object()?.map(|key| self.keys.see(ROOT, key));
        while let Some(at) = next {
            let (key, peek) = (&self.keys.nodes[at], json.peek()?);
            marks |= key.marks;
            let source = match key.field {
                Some(field) if peek == Peek::String => {
                    let (start, cells) = (json.current_index(), &mut self.columns[field].cells);
                    cells.clear_row(); // Of a repeated key, the last value counts.
                    cells
                        .data
                        .extend_from_slice(strip(json.known_str()?).as_bytes());
                    self.found[field] = Found::Text(json.slice_to_current(start));
                    json.slice_to_current(start)
                }
                Some(field) => {
                    let source = next_source(json)?;
                    self.found[field] = Found::Value(source);
                    source
                }
                None => next_source(json)?,
            };
            for &field in &key.root_of {
                if matches!(self.found[field], Found::Nothing | Found::Root(_)) {
                    self.found[field] = Found::Root(source);
                }
            }
            if self.depth > 1 {
                self.keys.walk(at, source, self.depth - 1)?;
            }
            next = json.next_key()?.map(|key| self.keys.see(ROOT, key));
        }
        json.finish()?;
        if marks & (marks >> 32) != 0 {
            return Ok(false);
        }
        for ((column, field), &found) in self.columns.iter_mut().zip(self.fields).zip(&self.found) {
            let source = match found {
                Found::Nothing => NULL.into(),
                Found::Text(source) | Found::Value(source) => source.into(),
                Found::Root(root) => pick(root, &field.path[1..])?,
            };
            column.seen |= *source != *NULL || matches!(found, Found::Value(_));
            if !matches!(found, Found::Text(_) | Found::Nothing) {
                column.cells.clear_row();
                push_cell(&mut column.cells.data, &source)?;
            }
            if let Some(sources) = &mut column.sources {
                sources.data.extend_from_slice(&source);
            }
        }
        Ok(true)
    }

    fn end_row(&mut self, is_regular: bool) {
        for Column { cells, sources, .. } in &mut self.columns {
            if !is_regular {
                cells.clear_row();
            }
            cells.end_row();
            match sources {
                Some(sources) if is_regular => sources.end_row(),
                Some(sources) => {
                    sources.clear_row();
                    sources.push(NULL);
                }
                None => {}
            }
        }
    }
}

const ROOT: usize = 0;

/// The tree of the keys that are wanted or have been seen.
struct Keys {
    nodes: Vec<Key>,
    paths: Vec<Vec<String>>,
}

#[derive(Default)]
struct Key {
    path: Vec<String>,
    children: HashMap<String, usize>,
    seen: bool,
    /// The field of this name.
    field: Option<usize>,
    /// The nested fields whose paths start here.
    root_of: Vec<usize>,
    /// Bit i is set for the first key of mark i, and bit 32 + i for its second.
    marks: u64,
}

impl Keys {
    fn new(fields: &[Field], marks: &[[String; 2]]) -> Self {
        let mut keys = Self {
            nodes: vec![Key::default()],
            paths: Vec::new(),
        };
        for (at, field) in fields.iter().enumerate() {
            keys.top(&field.name).field = Some(at);
            if let [root, _, ..] = &field.path[..] {
                keys.top(root).root_of.push(at);
            }
        }
        for (bit, [first, second]) in (0..32).zip(marks) {
            keys.top(first).marks |= 1 << bit;
            keys.top(second).marks |= 1 << (32 + bit);
        }
        keys
    }

    fn top(&mut self, name: &str) -> &mut Key {
        let at = self.child(ROOT, name);
        &mut self.nodes[at]
    }

    fn child(&mut self, parent: usize, name: &str) -> usize {
        if let Some(&at) = self.nodes[parent].children.get(name) {
            return at;
        }
        let (at, mut key) = (self.nodes.len(), Key::default());
        key.path = [&self.nodes[parent].path[..], &[name.to_owned()]].concat();
        self.nodes[parent].children.insert(name.to_owned(), at);
        self.nodes.push(key);
        at
    }

    fn see(&mut self, parent: usize, name: &str) -> usize {
        let at = self.child(parent, name);
        if !std::mem::replace(&mut self.nodes[at].seen, true) {
            self.paths.push(self.nodes[at].path.clone());
        }
        at
    }

    /// Sees the keys in an object, or in a list of objects, for `depth` more levels.
    fn walk(&mut self, parent: usize, source: &[u8], depth: usize) -> JiterResult<()> {
        if source.starts_with(b"[") {
            for item in items(source)?
                .into_iter()
                .filter(|item| item.starts_with(b"{"))
            {
                self.walk(parent, item, depth)?;
            }
        } else if source.starts_with(b"{") && depth > 0 {
            let mut json = reader(source);
            let mut next = json.next_object()?.map(|key| self.see(parent, key));
            while let Some(at) = next {
                self.walk(at, next_source(&mut json)?, depth - 1)?;
                next = json.next_key()?.map(|key| self.see(parent, key));
            }
        }
        Ok(())
    }
}
