//! The smallest few of each row of scores.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::Simd;

use super::job::ROWS;
use super::lists::{Key, UNBOUNDED};
use super::points::Line;
use crate::bits::{list_ones, mask};

/// A whole number of panels at any width, and the length of a mask.
const GROUP_UNIT: usize = 64;
const BISECTIONS: usize = 7;
/// The columns that are listed at a time.
const STEP: usize = 4;

/// Columns that rows have had already: of the first `columns`, those up to a cutoff for each row.
#[derive(Clone, Copy, Default)]
pub struct Seen<'a> {
    pub columns: usize,
    pub cutoffs: &'a [f32],
}

/// Finds the smallest scores of a row without a heap.
///
/// The scores are dealt into groups, whose minima cost one vector pass. The `count`-th smallest
/// minimum is at least the `count`-th smallest score, and few others lie below it.
pub struct Selector<'a> {
    len: usize,
    count: usize,
    seen: Seen<'a>,
    stride: usize,
    scores: Vec<Line>,
    minima: Vec<f32>,
    columns: Vec<u32>,
    kept: Vec<Key>,
    /// For each row so far, its `count` best columns in order, padded with [`Key::EMPTY`].
    pub keys: Vec<Key>,
}

impl<'a> Selector<'a> {
    pub fn new(len: usize, count: usize, seen: Seen<'a>, rows: usize) -> Self {
        let groups = (4 * count).min(len).max(1).next_multiple_of(GROUP_UNIT);
        let stride = len.max(1).next_multiple_of(groups);
        let mut scores = vec![Line::zeroed(); ROWS * stride * size_of::<f32>() / size_of::<Line>()];
        cast_slice_mut(&mut scores).fill(f32::INFINITY);
        Self {
            len,
            count,
            seen,
            stride,
            scores,
            minima: vec![0.0; groups],
            columns: vec![0; stride + STEP],
            kept: Vec::new(),
            keys: Vec::with_capacity(rows * count),
        }
    }

    /// The distance between the rows of [`Self::scores`].
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// Room for the scores of a strip. What a last panel writes past the columns is ignored.
    #[inline(always)]
    pub fn scores(&mut self) -> &mut [f32] {
        cast_slice_mut(&mut self.scores)
    }

    /// Appends the keys of these rows, whose scores have been written.
    #[inline(always)]
    pub fn select<S: Simd>(&mut self, simd: S, rows: Range<usize>) {
        let each = cast_slice_mut::<_, f32>(&mut self.scores).chunks_mut(self.stride);
        for (row, scores) in rows.clone().zip(each) {
            scores[self.len..self.len.next_multiple_of(GROUP_UNIT)].fill(f32::INFINITY);
            if let Some(&cutoff) = self.seen.cutoffs.get(row) {
                for score in &mut scores[..self.seen.columns] {
                    *score = if *score <= cutoff {
                        f32::INFINITY
                    } else {
                        *score
                    };
                }
            }
        }
        // Each limit is a long chain of steps, but with no branch, so the chains overlap.
        let mut limits = [0.0; ROWS];
        for (row, limit) in limits[..rows.len()].iter_mut().enumerate() {
            self.take_minima(simd, row);
            *limit = self.limit(simd);
        }
        for (row, &limit) in limits[..rows.len()].iter().enumerate() {
            self.keep(row, limit);
        }
    }

    #[inline(always)]
    fn take_minima<S: Simd>(&mut self, simd: S, row: usize) {
        let scores = &cast_slice::<_, f32>(&self.scores)[row * self.stride..][..self.stride];
        let n_groups = self.minima.len();
        let (n_vectors, layers) = (n_groups / S::F32_LANES, S::as_simd_f32s(scores).0);
        for (at, minimum) in S::as_mut_simd_f32s(&mut self.minima)
            .0
            .iter_mut()
            .enumerate()
        {
            *minimum = layers[at];
            let mut next = at + n_vectors;
            while let Some(&score) = layers.get(next) {
                *minimum = simd.min_f32s(*minimum, score);
                next += n_vectors;
            }
        }
    }

    #[inline(always)]
    fn keep(&mut self, row: usize, limit: f32) {
        let scores = &cast_slice::<_, f32>(&self.scores)[row * self.stride..][..self.stride];
        let (columns, mut found) = (&mut self.columns[..], 0);
        for (group, scores) in scores.as_chunks::<GROUP_UNIT>().0.iter().enumerate() {
            let bits = mask(scores, |score| score <= limit);
            found += list_ones::<STEP>(bits, GROUP_UNIT * group, &mut columns[found..]);
        }
        self.kept.clear();
        // Padding passes only if another thread has made a score NaN.
        let columns = columns[..found]
            .iter()
            .filter(|&&at| (at as usize) < self.len);
        self.kept
            .extend(columns.map(|&column| Key::new(scores[column as usize], column)));
        self.kept.sort_unstable();
        self.kept.resize(self.count, Key::EMPTY);
        self.keys.extend_from_slice(&self.kept);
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
