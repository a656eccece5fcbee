//! Each row's nearest columns, by the tiles' own estimate: how points are matched with cells.

use bytemuck::cast_slice_mut;
use pulp::{Simd, WithSimd};

use super::tile::{Columns, Strip, width};
use crate::knn::job::{ROWS, VECTORS};
use crate::knn::lists::Key;
use crate::knn::points::{Coordinate, Points};
use crate::knn::select::{Seen, Selector};

pub struct Rank<'a, T> {
    pub columns: &'a Columns<T>,
    pub points: Points<'a, T>,
    pub rows: &'a [u32],
    pub count: usize,
    pub seen: Seen<'a>,
}

impl<T: Coordinate> WithSimd for Rank<'_, T> {
    type Output = Vec<Key>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Key> {
        let mut selector = Selector::new(self.columns.len, self.count, self.seen, self.rows.len());
        let stride = selector.stride();
        let mut strip = Strip::new(self.points.dim);
        for (first, ids) in (0..).step_by(ROWS).zip(self.rows.chunks(ROWS)) {
            strip.load(simd, self.columns, self.points, ids);
            for &id in self.rows[first + ids.len()..].iter().take(ROWS) {
                self.points.prefetch(id);
            }
            let vectors = cast_slice_mut::<_, [S::f32s; VECTORS]>(selector.scores());
            for panel in 0..self.columns.len.div_ceil(width::<S>()) {
                let tile = strip.times(simd, self.columns.panel::<S>(panel));
                for (row, sums) in tile.iter().enumerate() {
                    let out = &mut vectors[row * (stride / width::<S>()) + panel];
                    for (out, &sum) in out.iter_mut().zip(sums) {
                        *out = simd.neg_f32s(sum);
                    }
                }
            }
            selector.select(simd, first..first + ids.len());
        }
        selector.keys
    }
}
