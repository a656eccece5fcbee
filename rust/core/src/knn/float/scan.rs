//! Tiles with a fused top-k: compare some rows with a block of columns, and improve the lists.

use bytemuck::cast_slice;
use pulp::{Simd, WithSimd};

use super::tile::{Strip, width};
use crate::Result;
use crate::knn::job::{Block, ROWS, VECTORS};
use crate::knn::lists::{Key, Lists};
use crate::knn::points::Coordinate;

/// Columns between two updates of the lists. It is a whole number of panels at any width.
const SPAN: usize = 128;

/// A block, some rows, and whether those are its own points, each pair of which is compared once.
pub struct Scan<'a, T: Coordinate>(pub &'a Block<'a, T>, pub &'a [u32], pub bool);

impl<T: Coordinate> WithSimd for Scan<'_, T> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result<()> {
        let Self(block, rows, within) = self;
        let Block { job, lists, .. } = *block;
        let mut strip = Strip::new(job.base.dim);
        let mut found = Found::new();
        let mut column_bounds = vec![f32::MIN; block.ids.len().next_multiple_of(SPAN)];
        if job.mutual {
            for (bound, &id) in column_bounds.iter_mut().zip(block.ids) {
                *bound = lists.bound(id);
                lists.prefetch(id);
            }
        }
        for (first_row, ids) in (0..).step_by(ROWS).zip(rows.chunks(ROWS)) {
            job.control.check()?;
            strip.load(simd, &block.columns, job.queries, ids);
            for &id in rows[first_row + ids.len()..].iter().take(ROWS) {
                job.queries.prefetch(id);
                lists.prefetch_bound(id);
            }
            let end = if within {
                first_row + ids.len() - 1
            } else {
                block.ids.len()
            };
            for start in (0..end).step_by(SPAN) {
                let mut row_bounds = [0.0; ROWS];
                for (bound, &id) in row_bounds.iter_mut().zip(ids) {
                    *bound = lists.bound(id);
                }
                let width = width::<S>();
                for panel in start / width..end.min(start + SPAN).div_ceil(width) {
                    let bounds = (&row_bounds, &column_bounds[panel * width..][..width]);
                    let hits = test_tile(simd, &strip, block.columns.panel::<S>(panel), bounds);
                    found.push_tile::<S>(hits, panel * width);
                }
                let limit = if within { first_row } else { block.ids.len() };
                found.score(simd, block, ids, limit, (&row_bounds, &column_bounds));
                found.offer(simd, lists, &mut column_bounds);
            }
        }
        Ok(())
    }
}

/// Sets bit `VECTORS * row + vector` of a lane where that pair may enter either end's list.
#[inline(always)]
fn test_tile<S: Simd>(
    simd: S,
    strip: &Strip,
    panel: &[[S::f32s; VECTORS]],
    (row_bounds, column_bounds): (&[f32; ROWS], &[f32]),
) -> S::u32s {
    let tile = strip.times(simd, panel);
    let column_bounds = S::as_simd_f32s(column_bounds).0;
    let none = simd.splat_u32s(0);
    let mut hits = none;
    for (row, sums) in tile.iter().enumerate() {
        let half_norm = simd.splat_f32s(strip.half_norms[row]);
        for (vector, &sum) in sums.iter().enumerate() {
            let bound = simd.max_f32s(simd.splat_f32s(row_bounds[row]), column_bounds[vector]);
            let near = simd.greater_than_or_equal_f32s(sum, simd.sub_f32s(half_norm, bound));
            let bit = simd.splat_u32s(1 << (VECTORS * row + vector));
            hits = simd.or_u32s(hits, simd.select_u32s(near, bit, none));
        }
    }
    hits
}

/// The pairs of one span that passed the tiles.
///
/// Whether a pair passes is a coin toss, so each step appends to a queue whatever the outcome and
/// moves the queue's end by the outcome, with no branch to mispredict.
struct Found {
    /// The bits of a lane, with its first column.
    lanes: Vec<(u32, u32)>,
    n_lanes: usize,
    /// The key, the list that it is for, and the column whose bound to read again.
    offers: Vec<(Key, u32, u32)>,
    n_offers: usize,
}

impl Found {
    const ROW_SIDE: u32 = u32::MAX;

    fn new() -> Self {
        Self {
            lanes: vec![(0, 0); SPAN / VECTORS + 1],
            n_lanes: 0,
            offers: vec![(Key::EMPTY, 0, 0); 2 * ROWS * SPAN + 1],
            n_offers: 0,
        }
    }

    #[inline(always)]
    fn push_tile<S: Simd>(&mut self, hits: S::u32s, first_column: usize) {
        let hits = [hits];
        let queue = &mut self.lanes[self.n_lanes..][..S::U32_LANES];
        let mut count = 0;
        for (lane, &bits) in cast_slice::<_, u32>(&hits).iter().enumerate() {
            queue[count % S::U32_LANES] = (bits, (first_column + lane) as u32);
            count += usize::from(bits != 0);
        }
        self.n_lanes += count;
    }

    /// Scores the pairs directly. Row `r` of the strip pairs only with columns below `limit + r`.
    #[inline(always)]
    fn score<S: Simd, T: Coordinate>(
        &mut self,
        simd: S,
        block: &Block<T>,
        rows: &[u32],
        limit: usize,
        (row_bounds, column_bounds): (&[f32; ROWS], &[f32]),
    ) {
        let Block { job, lists, .. } = *block;
        let (mut at, mut count) = (0, 0);
        while at < self.n_lanes {
            let (bits, first_column) = &mut self.lanes[at];
            let bit = bits.trailing_zeros() as usize;
            *bits &= *bits - 1;
            at += usize::from(*bits == 0);
            let (row, column) = (
                bit / VECTORS,
                *first_column as usize + bit % VECTORS * S::F32_LANES,
            );
            // Padding passes only if another thread has put an infinity among the values.
            let (Some(&query), Some(&point)) = (rows.get(row), block.ids.get(column)) else {
                continue;
            };
            if column >= limit + row {
                continue;
            }
            let score = job
                .score
                .of(simd, job.queries.row(query), job.base.row(point));
            lists.prefetch(query);
            self.offers[count] = (Key::new(score, point), query, Self::ROW_SIDE);
            count += usize::from(score <= row_bounds[row]);
            self.offers[count] = (Key::new(score, query), point, column as u32);
            count += usize::from(score <= column_bounds[column]);
        }
        (self.n_lanes, self.n_offers) = (0, count);
    }

    #[inline(always)]
    fn offer<S: Simd>(&self, simd: S, lists: &Lists, column_bounds: &mut [f32]) {
        let mut unused = 0.0;
        for &(key, list, column) in &self.offers[..self.n_offers] {
            lists.offer(simd, list, key);
            let on_column = column != Self::ROW_SIDE;
            let bound = &mut column_bounds[column as usize * usize::from(on_column)];
            *std::hint::select_unpredictable(on_column, bound, &mut unused) = lists.bound(list);
        }
    }
}
