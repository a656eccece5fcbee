//! Each row's nearest columns, by the tiles' own estimate: how points are matched with cells.

use bytemuck::cast_slice_mut;
use pulp::{Simd, WithSimd};

use super::lists::{Key, UNBOUNDED};
use super::points::{Coordinate, Points};
use super::tile::{Columns, ROWS, Strip, VECTORS, width};

/// A whole number of panels at any width.
const GROUP_UNIT: usize = 32;

/// Columns that rows have had already: of the first `columns`, those up to a cutoff for each row.
#[derive(Clone, Copy, Default)]
pub struct Seen<'a> {
    pub columns: usize,
    pub cutoffs: &'a [f32],
}

/// For each row in turn, its `count` nearest unseen columns in order, padded with [`Key::EMPTY`].
///
/// A key holds the column's position, and a score that is comparable only within the row.
pub fn nearest<T: Coordinate>(
    columns: &Columns<T>,
    points: Points<T>,
    rows: &[u32],
    count: usize,
    seen: Seen,
) -> Vec<Key> {
    columns.arch.dispatch(Rank {
        columns,
        points,
        rows,
        count,
        seen,
    })
}

struct Rank<'a, T> {
    columns: &'a Columns<T>,
    points: Points<'a, T>,
    rows: &'a [u32],
    count: usize,
    seen: Seen<'a>,
}

impl<T: Coordinate> WithSimd for Rank<'_, T> {
    type Output = Vec<Key>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Key> {
        let mut selector = Selector::new(self.columns.len, self.count);
        let stride = selector.padded_len;
        let mut scores = vec![f32::INFINITY; ROWS * stride];
        let mut strip = Strip::new(self.points.dim);
        let mut keys = Vec::with_capacity(self.rows.len() * self.count);
        for (first, ids) in (0..).step_by(ROWS).zip(self.rows.chunks(ROWS)) {
            strip.load(simd, self.columns, self.points, ids);
            for &id in self.rows[first + ids.len()..].iter().take(ROWS) {
                self.points.prefetch(id);
            }
            let vectors = cast_slice_mut::<_, [S::f32s; VECTORS]>(&mut scores);
            for panel in 0..self.columns.len.div_ceil(width::<S>()) {
                let tile = strip.times(simd, self.columns.panel::<S>(panel));
                for (row, sums) in tile.iter().enumerate() {
                    let out = &mut vectors[row * (stride / width::<S>()) + panel];
                    for (out, &sum) in out.iter_mut().zip(sums) {
                        *out = simd.neg_f32s(sum);
                    }
                }
            }
            for (row, scores) in scores.chunks_mut(stride).take(ids.len()).enumerate() {
                if let Some(&cutoff) = self.seen.cutoffs.get(first + row) {
                    for score in &mut scores[..self.seen.columns] {
                        *score = if *score <= cutoff {
                            f32::INFINITY
                        } else {
                            *score
                        };
                    }
                }
                selector.select(simd, scores, &mut keys);
            }
        }
        keys
    }
}

/// Finds the smallest scores of a row without a heap.
///
/// The scores are dealt into groups, whose minima cost one vector pass. The `count`-th smallest
/// minimum is at least the `count`-th smallest score, and few others lie below it.
struct Selector {
    count: usize,
    padded_len: usize,
    minima: Vec<f32>,
    groups: Vec<Key>,
    kept: Vec<Key>,
}

impl Selector {
    fn new(len: usize, count: usize) -> Self {
        let groups = (3 * count).min(len).max(1).next_multiple_of(GROUP_UNIT);
        let padded_len = len.max(1).next_multiple_of(groups);
        Self {
            count,
            padded_len,
            minima: vec![0.0; groups],
            groups: Vec::with_capacity(groups),
            kept: vec![Key::EMPTY; padded_len + 1],
        }
    }

    #[inline(always)]
    fn select<S: Simd>(&mut self, simd: S, scores: &[f32], out: &mut Vec<Key>) {
        let n_groups = self.minima.len();
        self.minima.copy_from_slice(&scores[..n_groups]);
        for layer in scores.chunks_exact(n_groups).skip(1) {
            let minima = S::as_mut_simd_f32s(&mut self.minima).0;
            for (minimum, &score) in minima.iter_mut().zip(S::as_simd_f32s(layer).0) {
                *minimum = simd.min_f32s(*minimum, score);
            }
        }
        self.groups.clear();
        let minima = self.minima.iter().zip(0..);
        self.groups
            .extend(minima.map(|(&minimum, group)| Key::new(minimum, group)));
        let chosen = self.count.min(n_groups);
        let limit = self.groups.select_nth_unstable(chosen - 1).1.score();
        let limit = limit.min(UNBOUNDED);

        let mut found = 0;
        for group in &self.groups[..chosen] {
            for column in (group.id() as usize..scores.len()).step_by(n_groups) {
                self.kept[found] = Key::new(scores[column], column as u32);
                found += usize::from(scores[column] <= limit);
            }
        }
        self.kept[..found].sort_unstable();
        out.extend_from_slice(&self.kept[..found.min(self.count)]);
        out.resize(out.len() + self.count.saturating_sub(found), Key::EMPTY);
    }
}
