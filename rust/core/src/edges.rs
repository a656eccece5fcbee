//! Lists of edges: from text to row numbers, and from those to an undirected graph.

use rayon::prelude::*;

use crate::memory::zeroed;
use crate::text::Words;
use crate::{Control, Result, ensure};

const BYTES_PER_TASK: usize = 1 << 18;
/// Ids are looked up so many at a time, so that their misses of the cache overlap.
const LOOKUPS: usize = 256;

/// Which cell of a line holds each part of an edge.
#[derive(Clone, Copy)]
pub struct Layout {
    pub separator: u8,
    pub source: usize,
    pub target: usize,
    pub weight: Option<usize>,
}

#[derive(Default)]
pub struct Edges {
    /// The source and then the target of each edge.
    pub ends: Vec<i32>,
    pub weights: Vec<f64>,
}

/// The documents' distinct ids, in row order.
#[derive(Default)]
pub struct Ids {
    pub words: Words,
    /// The first id, while they are numbers that count up from it. Finding one then reads no table.
    first: Option<u64>,
}

impl Ids {
    /// Adds an id, and tells whether it is new.
    pub fn push(&mut self, id: &[u8]) -> bool {
        let row = self.words.len();
        let is_new = self.words.insert(id) == row;
        if is_new {
            let first = number(id).and_then(|id| id.checked_sub(row as u64));
            self.first = first.filter(|_| row == 0 || first == self.first);
        }
        is_new
    }

    fn find(&self, id: &[u8]) -> Option<usize> {
        let Some(first) = self.first else {
            return self.words.find(id);
        };
        let row = number(id)?.checked_sub(first)?.try_into().ok()?;
        (row < self.words.len()).then_some(row)
    }
}

/// The value of a number in its one plain spelling.
fn number(id: &[u8]) -> Option<u64> {
    let is_plain = matches!(id, [b'0'] | [b'1'..=b'9', ..]) && id.len() < 20;
    let digit = |value: u64, byte: &u8| {
        byte.is_ascii_digit()
            .then(|| 10 * value + u64::from(byte - b'0'))
    };
    is_plain.then(|| id.iter().try_fold(0, digit))?
}

/// The edges of whole lines. It is `None` unless each line is empty, or holds two of `ids` and any
/// weight and nothing else.
pub fn parse(text: &[u8], layout: Layout, ids: &Ids) -> Option<Edges> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let from = BYTES_PER_TASK.min(rest.len());
        let end = memchr::memchr(b'\n', &rest[from..]).map_or(rest.len(), |at| from + at + 1);
        pieces.push(rest.split_off(..end)?);
    }
    let parsed = pieces
        .into_par_iter()
        .map(|piece| parse_piece(piece, layout, ids));
    let mut edges = Edges::default();
    for part in parsed.collect::<Option<Vec<_>>>()? {
        edges.ends.extend(part.ends);
        edges.weights.extend(part.weights);
    }
    Some(edges)
}

fn parse_piece(text: &[u8], layout: Layout, ids: &Ids) -> Option<Edges> {
    let n_cells = 2 + usize::from(layout.weight.is_some());
    let (mut edges, mut keys) = (Edges::default(), Vec::with_capacity(LOOKUPS));
    let mut look_up = |keys: &mut Vec<&[u8]>| {
        for key in keys.drain(..) {
            edges.ends.push(ids.find(key)?.try_into().ok()?);
        }
        Some(())
    };
    for line in text.split(|&byte| byte == b'\n') {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if line.is_empty() {
            continue;
        }
        let (mut parts, mut cells) = (line.split(|&byte| byte == layout.separator), [line; 3]);
        for cell in &mut cells[..n_cells] {
            *cell = unquoted(parts.next()?, layout.separator)?;
        }
        if parts.next().is_some() {
            return None;
        }
        keys.extend([*cells.get(layout.source)?, *cells.get(layout.target)?]);
        if let Some(at) = layout.weight {
            let weight = str::from_utf8(cells.get(at)?).ok()?.parse().ok()?;
            edges.weights.push(weight);
        }
        if keys.len() >= LOOKUPS {
            look_up(&mut keys)?;
        }
    }
    look_up(&mut keys)?;
    Some(edges)
}

/// A list that is separated by spaces has no quoting.
fn unquoted(cell: &[u8], separator: u8) -> Option<&[u8]> {
    match cell {
        _ if separator == b' ' => Some(cell),
        [b'"', inside @ .., b'"'] if !inside.contains(&b'"') => Some(inside),
        [b'"', ..] => None,
        _ => Some(cell),
    }
}

/// The `indptr` and the sorted `indices` of the graph that has each edge once in each direction, and
/// no self-loops. `ends` has the source and then the target of each edge.
pub fn undirected(ends: &[i32], n_nodes: usize, control: &Control) -> Result<(Vec<i64>, Vec<i32>)> {
    let (edges, _) = ends.as_chunks::<2>();
    let inside = ends.par_iter().all(|&end| (end as usize) < n_nodes);
    ensure!(
        inside,
        "an edge names a node that is not among the {n_nodes}"
    );
    // Each worker reads every edge, and keeps the entries of its own rows.
    let share = n_nodes.div_ceil(rayon::current_num_threads().min(8)).max(1);
    let build = |first: usize| {
        let n_rows = share.min(n_nodes - first);
        let mut starts: Vec<usize> = zeroed(n_rows + 2)?;
        for_each_entry(edges, first, n_rows, control, |entries| {
            entries
                .iter()
                .for_each(|&(row, _)| starts[row as usize + 2] += 1);
        })?;
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut indices: Vec<i32> = zeroed(starts[n_rows + 1])?;
        for_each_entry(edges, first, n_rows, control, |entries| {
            for &(row, column) in entries {
                let next = &mut starts[row as usize + 1];
                if let Some(slot) = indices.get_mut(*next) {
                    (*slot, *next) = (column, *next + 1);
                }
            }
        })?;
        let (mut lengths, mut len) = (Vec::with_capacity(n_rows), 0);
        for row in 0..n_rows {
            let (span, before) = (starts[row]..starts[row + 1].max(starts[row]), len);
            indices[span.clone()].sort_unstable();
            let mut last = -1;
            for at in span {
                let column = indices[at];
                if column != last && column as usize != first + row && len <= at {
                    (indices[len], len) = (column, len + 1);
                }
                last = column;
            }
            lengths.push((len - before) as i64);
            control.check()?;
        }
        indices.truncate(len);
        Ok((lengths, indices))
    };
    let firsts = (0..n_nodes).into_par_iter().step_by(share);
    let parts: Vec<_> = firsts.map(build).collect::<Result<_>>()?;
    let mut indptr = vec![0];
    for length in parts.iter().flat_map(|part| &part.0) {
        indptr.push(indptr[indptr.len() - 1] + length);
    }
    let mut indices = zeroed(indptr[n_nodes] as usize)?;
    indices.clear();
    parts.into_iter().for_each(|part| indices.extend(part.1));
    Ok((indptr, indices))
}

/// Hands `body`, in runs, the entries of `n_rows` rows, which are numbered from `first`. They are
/// picked without a branch, since it could not be predicted.
fn for_each_entry(
    edges: &[[i32; 2]],
    first: usize,
    n_rows: usize,
    control: &Control,
    mut body: impl FnMut(&[(u32, i32)]),
) -> Result<()> {
    const RUN: usize = 1024;
    let mut entries = [(0, 0); 2 * RUN];
    for run in edges.chunks(RUN) {
        let mut len = 0;
        for &[source, target] in run {
            for (row, column) in [(source, target), (target, source)] {
                let row = (row as u32).wrapping_sub(first as u32);
                entries[len] = (row, column);
                len += usize::from((row as usize) < n_rows);
            }
        }
        body(&entries[..len]);
        control.check()?;
    }
    Ok(())
}
