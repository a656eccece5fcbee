//! Columns of text in Arrow's layout: one buffer, and the offset of each row in it.

use foldhash::{HashMap, HashSet};
use simdutf8::basic::from_utf8;

/// A column that is being built. Bytes past the last offset belong to the row in hand.
pub struct Strings {
    pub data: Vec<u8>,
    pub offsets: Vec<i64>,
}

impl Strings {
    pub fn with_capacity(n_rows: usize, n_bytes: usize) -> Self {
        let mut offsets = Vec::with_capacity(n_rows + 1);
        offsets.push(0);
        Self {
            data: Vec::with_capacity(n_bytes),
            offsets,
        }
    }

    /// For one of `n_columns` of some records. Any of a few columns may hold most of the bytes,
    /// and room that is never written costs nothing, whereas growing copies.
    pub fn for_records(records: &[&[u8]], n_bytes: usize, n_columns: usize) -> Self {
        Self::with_capacity(records.len(), n_bytes / n_columns.div_ceil(4))
    }

    pub fn push(&mut self, text: &[u8]) {
        self.data.extend_from_slice(text);
        self.end_row();
    }

    pub fn end_row(&mut self) {
        self.offsets.push(self.data.len() as i64);
    }

    /// Forgets the row in hand.
    pub fn clear_row(&mut self) {
        let start = self.offsets.last().map_or(0, |&start| start as usize);
        self.data.truncate(start);
    }
}

/// A borrowed column, whose offsets are known to rise and to lie inside its data.
#[derive(Clone, Copy)]
pub struct View<'a> {
    data: &'a [u8],
    offsets: &'a [i64],
}

impl<'a> View<'a> {
    pub fn new(data: &'a [u8], offsets: &'a [i64]) -> Option<Self> {
        let inside = *offsets.first()? >= 0 && *offsets.last()? <= data.len() as i64;
        (inside && offsets.is_sorted()).then_some(Self { data, offsets })
    }

    pub fn n_rows(self) -> usize {
        self.offsets.len() - 1
    }

    pub fn n_bytes(self) -> usize {
        (self.offsets[self.n_rows()] - self.offsets[0]) as usize
    }

    pub fn get(self, row: usize) -> &'a [u8] {
        &self.data[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = &'a [u8]> {
        (0..self.n_rows()).map(move |row| self.get(row))
    }
}

/// As Python's `str.isspace`.
pub fn is_space(letter: char) -> bool {
    letter.is_whitespace() || ('\x1c'..='\x1f').contains(&letter)
}

/// As Python's `str.strip`.
pub fn strip(text: &str) -> &str {
    text.trim_matches(is_space)
}

/// Whether the bytes are UTF-8 for nothing but spaces.
pub fn is_blank(bytes: &[u8]) -> bool {
    !starts_visibly(bytes) && from_utf8(bytes).is_ok_and(|text| strip(text).is_empty())
}

/// Whether they start with a character that is no space. The rest is not read.
pub fn starts_visibly(bytes: &[u8]) -> bool {
    let first = bytes[..bytes.len().min(4)].utf8_chunks().next();
    first.is_some_and(|chunk| chunk.valid().starts_with(|letter| !is_space(letter)))
}

pub fn gather(pieces: &[&[u8]]) -> Strings {
    let mut out = Strings::with_capacity(pieces.len(), pieces.iter().map(|p| p.len()).sum());
    pieces.iter().for_each(|piece| out.push(piece));
    out
}

/// The texts without spaces around them, unless none has any, and the rows that are not UTF-8.
pub fn stripped(texts: View) -> (Option<Strings>, Vec<usize>) {
    let (mut pieces, mut invalid) = (Vec::with_capacity(texts.n_rows()), Vec::new());
    for (row, bytes) in texts.iter().enumerate() {
        let text = from_utf8(bytes).inspect_err(|_| invalid.push(row));
        pieces.push(strip(text.unwrap_or_default()).as_bytes());
    }
    let changed = pieces.iter().map(|piece| piece.len()).sum::<usize>() < texts.n_bytes();
    (changed.then(|| gather(&pieces)), invalid)
}

/// Each row's cells, on a line each. The columns must be of one length.
pub fn join_lines(columns: &[View]) -> Strings {
    let n_rows = columns.first().map_or(0, |column| column.n_rows());
    let n_bytes = columns.iter().map(|c| c.n_bytes() + n_rows).sum();
    let mut out = Strings::with_capacity(n_rows, n_bytes);
    for row in 0..n_rows {
        for column in columns {
            out.data.extend_from_slice(column.get(row));
            out.data.push(b'\n');
        }
        out.data.pop();
        out.end_row();
    }
    out
}

/// Each number in decimal, after `prefix`.
pub fn numbered(prefix: &str, numbers: &[i64]) -> Strings {
    let mut out = Strings::with_capacity(numbers.len(), numbers.len() * (prefix.len() + 8));
    for &number in numbers {
        out.data.extend_from_slice(prefix.as_bytes());
        out.push(itoa::Buffer::new().format(number).as_bytes());
    }
    out
}

/// Whether each of `texts` is among `others`.
pub fn is_in(texts: View, others: View) -> Vec<bool> {
    let mut absent: HashSet<&[u8]> = texts.iter().collect();
    others.iter().for_each(|other| _ = absent.remove(other));
    texts.iter().map(|text| !absent.contains(text)).collect()
}

/// The distinct texts in the order of their first rows, and which of them each row has.
pub fn factorize(texts: View) -> (Strings, Vec<i64>) {
    let (mut known, mut values) = (HashMap::default(), Vec::new());
    let code = |text| {
        *known.entry(text).or_insert_with(|| {
            values.push(text);
            values.len() as i64 - 1
        })
    };
    let codes = texts.iter().map(code).collect();
    (gather(&values), codes)
}

/// The low 16 bits of the CRC-32 of a text without its spaces, tabs and line ends.
pub fn checksums(texts: View) -> Vec<u16> {
    const COUNTS: [u8; 256] = {
        let mut counts = [1; 256];
        (counts[9], counts[10], counts[13], counts[32]) = (0, 0, 0, 0);
        counts
    };
    const PIECE: usize = 4096;
    let (fresh, mut kept) = (crc32fast::Hasher::new(), [0; PIECE]);
    let checksum = |text: &[u8]| {
        let mut hasher = fresh.clone();
        for piece in text.chunks(PIECE) {
            // Every byte is stored, and a space is then overwritten: a branch would be mispredicted.
            let mut size = 0;
            for &byte in piece {
                kept[size % PIECE] = byte;
                size += usize::from(COUNTS[usize::from(byte)]);
            }
            hasher.update(&kept[..size]);
        }
        hasher.finalize() as u16
    };
    texts.iter().map(checksum).collect()
}
