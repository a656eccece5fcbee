//! Each row's nearest columns, by the tiles' own estimate: how points are matched with cells.

use bytemuck::cast_slice_mut;
use pulp::{Simd, WithSimd};

use super::lists::{Key, UNBOUNDED};
use super::points::{Coordinate, Points};
use super::tile::{Columns, ROWS, Strip, VECTORS, width};

/// A whole number of panels at any width.
const GROUP_UNIT: usize = 32;
const BISECTIONS: usize = 7;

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
    groups: Vec<u32>,
    columns: Vec<u32>,
    kept: Vec<Key>,
}

impl Selector {
    fn new(len: usize, count: usize) -> Self {
        let groups = (4 * count).min(len).max(1).next_multiple_of(GROUP_UNIT);
        let padded_len = len.max(1).next_multiple_of(groups);
        Self {
            count,
            padded_len,
            minima: vec![0.0; groups],
            groups: vec![0; groups + 1],
            columns: vec![0; padded_len + 1],
            kept: Vec::new(),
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
        let limit = self.limit(simd);
        let (groups, columns) = (&mut self.groups[..], &mut self.columns[..]);
        let mut chosen = 0;
        for (group, &minimum) in (0..).zip(&self.minima) {
            groups[chosen] = group;
            chosen += usize::from(minimum <= limit);
        }
        let mut found = 0;
        for (first, layer) in (0..).step_by(n_groups).zip(scores.chunks_exact(n_groups)) {
            for &group in &groups[..chosen] {
                columns[found] = first + group;
                found += usize::from(layer[group as usize] <= limit);
            }
        }
        self.kept.clear();
        let columns = columns[..found].iter();
        self.kept
            .extend(columns.map(|&column| Key::new(scores[column as usize], column)));
        self.kept.sort_unstable();
        self.kept.resize(self.count, Key::EMPTY);
        out.extend_from_slice(&self.kept);
    }

    /// A score with at least `count` minima at or below it, and not many more, by bisection.
    #[inline(always)]
    fn limit<S: Simd>(&self, simd: S) -> f32 {
        let minima = S::as_simd_f32s(&self.minima).0;
        let (zero, one) = (simd.splat_f32s(0.0), simd.splat_f32s(1.0));
        let unbounded = simd.splat_f32s(UNBOUNDED);
        let (mut least, mut most) = (unbounded, simd.neg_f32s(unbounded));
        for &minimum in minima {
            least = simd.min_f32s(least, minimum);
            let is_column = simd.less_than_f32s(minimum, unbounded);
            most = simd.select_f32s(is_column, simd.max_f32s(most, minimum), most);
        }
        let (mut low, mut high) = (simd.reduce_min_f32s(least), simd.reduce_max_f32s(most));
        if self.count == 1 {
            return low;
        }
        for _ in 0..BISECTIONS {
            let middle = 0.5 * (low + high);
            let mut below = zero;
            for &minimum in minima {
                let is_below = simd.less_than_or_equal_f32s(minimum, simd.splat_f32s(middle));
                below = simd.add_f32s(below, simd.select_f32s(is_below, one, zero));
            }
            let enough = simd.reduce_sum_f32s(below) >= self.count as f32;
            (low, high) = std::hint::select_unpredictable(enough, (low, middle), (middle, high));
        }
        high
    }
}
