//! Files of word vectors: GloVe's text, word2vec's text and binary, and fastText's `.vec`.
//!
//! A text row is a key and then its numbers, with spaces or tabs between. A binary row is a key, one
//! space and little-endian `f32`s. All but GloVe start with the line `rows dimensions`.

mod binary;
mod table;
#[cfg(test)]
mod tests;
mod text;

use std::io::{self, BufRead, Read};

use self::table::Table;
pub use self::table::WordVectors;
use crate::knn::MAX_DIMENSIONS;
use crate::{Error, Result, ensure};

pub const MAX_KEY_BYTES: usize = 1 << 16;
/// Room for the most dimensions at 60 characters each.
pub const MAX_LINE_BYTES: usize = 1 << 22;
/// How much of the rows decides between text and binary.
const PROBE_BYTES: u64 = 1 << 16;

/// Files that people mistake for one of ours, by their first bytes.
const OTHER_FORMATS: [(&[u8], &str); 8] = [
    (
        b"PK\x03\x04",
        "a zip archive; unpack it and pass one of its files",
    ),
    (b"\x1f\x8b", "gzip data; end its name with .gz"),
    (b"\xfd7zXZ", "xz data; unpack it first"),
    (
        b"\xba\x16\x4f\x2f",
        "a fastText model; pass the .vec file that goes with it",
    ),
    (
        b"\x80",
        "a pickle, such as a gensim model; load it with gensim and pass its KeyedVectors",
    ),
    (
        b"\x93NUMPY",
        "an array without words; pass a mapping from each word to its row",
    ),
    (
        b"\xff\xfe",
        "UTF-16 text; save it as UTF-8, or pass encoding='utf-16'",
    ),
    (
        b"\xfe\xff",
        "UTF-16 text; save it as UTF-8, or pass encoding='utf-16'",
    ),
];

/// Reads the vectors of the `wanted` words, or of every word. Errors call the file `name`.
///
/// Memory follows the rows that are kept, and never what a header claims.
pub fn read(name: &str, mut file: impl BufRead, wanted: Option<&[String]>) -> Result<WordVectors> {
    let mut start = Vec::new();
    file.by_ref()
        .take(PROBE_BYTES)
        .read_to_end(&mut start)
        .map_err(|error| failed(name, error))?;
    if let Some((_, what)) = OTHER_FORMATS
        .iter()
        .find(|(magic, _)| start.starts_with(magic))
    {
        return Err(Error::Invalid(format!("{name} is {what}")));
    }
    let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start);
    let mut table = Table::new(wanted);
    let Some(header) = Header::parse(start) else {
        text::read(name, start.chain(file), &mut table, 0)?;
        return table.finish(name);
    };

    let Header { rows, dim, .. } = header;
    ensure!(
        (1..=MAX_DIMENSIONS as u128).contains(&dim),
        "{name}: the header gives {dim} dimensions, and the limit is from 1 to {MAX_DIMENSIONS}; \
         its two numbers must be the rows and then the dimensions"
    );
    table.dim = dim as usize;
    let rest = &start[header.bytes..];
    let found = if is_binary(rest, table.dim) {
        binary::read(name, rest.chain(file), &mut table)?
    } else {
        text::read(name, rest.chain(file), &mut table, header.lines)?
    };
    ensure!(
        found as u128 == rows,
        "{name}: the header promises {rows} vectors, but there are {found}; copy the file again \
         or, if it was changed on purpose, correct the header"
    );
    table.finish(name)
}

/// A first line of two whole numbers.
#[derive(Clone, Copy)]
struct Header {
    rows: u128,
    dim: u128,
    /// Its extent, with any blank lines before it.
    bytes: usize,
    lines: usize,
}

impl Header {
    fn parse(start: &[u8]) -> Option<Self> {
        let blank = start.len() - start.trim_ascii_start().len();
        let line = start[blank..]
            .split_inclusive(|&byte| byte == b'\n')
            .next()?;
        let mut fields = str::from_utf8(line).ok()?.split_ascii_whitespace();
        let (rows, dim) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        let bytes = blank + line.len();
        fields.next().is_none().then(|| Self {
            rows,
            dim,
            bytes,
            lines: memchr::memchr_iter(b'\n', &start[..bytes]).count(),
        })
    }
}

/// Names say little (`.bin`, `.w2v`, `.model`), so the rows decide: they are binary if the first is
/// not a text row and they hold bytes that text does not.
fn is_binary(rows: &[u8], dim: usize) -> bool {
    let first = rows.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let control = rows
        .iter()
        .any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    let undecodable = str::from_utf8(rows).is_err_and(|error| error.error_len().is_some());
    text::trailing_numbers(first) < dim && (control || undecodable)
}

fn failed(name: &str, error: io::Error) -> Error {
    Error::Io(format!("reading {name}"), error)
}
