//! Tiles with a fused top-k: compare some rows with a block of columns, and improve the lists.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

use super::Word;
use super::dot::{Dot, Floats, WithDot};
use super::tile::{Strip, width};
use crate::Result;
use crate::knn::job::{Block, ROWS, VECTORS};
use crate::knn::lists::{Key, Lists};

/// The columns whose scores are held at once. It is a whole number of panels at any width.
const SPAN: usize = 256;
/// Offers wait until there are this many, so that their lists can be fetched ahead.
const BATCH: usize = 64;
const LISTS_AHEAD: usize = 8;

pub struct Scan<'a>(pub &'a Block<'a, Word>, pub &'a [u32]);

impl WithDot for Scan<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_dot<D: Dot>(self, dot: D) -> Result<()> {
        let Self(block, rows) = self;
        let Block { job, lists, .. } = *block;
        let (simd, width, len) = (dot.simd(), width::<D>(), block.ids.len());
        let mut strip = Strip::new(&block.columns);
        let mut hits = Hits::new();
        let mut offers = Offers::new();
        let mut column_bounds = vec![f32::MIN; len.next_multiple_of(SPAN) + 1];
        if job.mutual {
            for (bound, &id) in column_bounds.iter_mut().zip(block.ids) {
                *bound = lists.bound(id);
            }
        }
        for (first, ids) in (0..).step_by(ROWS).zip(rows.chunks(ROWS)) {
            job.control.check()?;
            strip.load::<D>(job.queries, ids);
            for &id in rows[first + ids.len()..].iter().take(ROWS) {
                job.queries.prefetch(id);
                lists.prefetch_bound(id);
            }
            for start in (0..len).step_by(SPAN) {
                let mut row_bounds = [f32::MIN; ROWS];
                for (bound, &id) in row_bounds.iter_mut().zip(ids) {
                    *bound = lists.bound(id);
                }
                let bounds = &column_bounds[start..][..SPAN];
                for panel in 0..(len - start).min(SPAN).div_ceil(width) {
                    let tile = strip.times(dot, block.columns.panel::<D>(start / width + panel));
                    let bounds = D::Simd::as_simd_f32s(&bounds[panel * width..][..width]).0;
                    let real = u32::MAX >> (32 - width.min(len - start - panel * width));
                    for (row, scores) in tile.iter().enumerate() {
                        let row_bound = simd.splat_f32s(row_bounds[row]);
                        let mut passed = 0;
                        for (vector, &score) in scores.iter().enumerate() {
                            let bound = simd.max_f32s(row_bound, bounds[vector]);
                            passed |= dot.at_most(score, bound) << (vector * width / VECTORS);
                        }
                        let real = if row < ids.len() { real } else { 0 };
                        hits.push::<D>(row * SPAN + panel * width, scores, passed & real);
                    }
                }
                while let Some((at, score)) = hits.pop() {
                    let (row, column) = (at / SPAN, start + at % SPAN);
                    let (query, point) = (ids[row], block.ids[column]);
                    offers.push_if(score <= row_bounds[row], Key::new(score, point), query, len);
                    let wanted = score <= column_bounds[column];
                    offers.push_if(wanted, Key::new(score, query), point, column);
                }
                if offers.len >= BATCH {
                    offers.flush(simd, lists, &mut column_bounds);
                }
            }
        }
        offers.flush(simd, lists, &mut column_bounds);
        Ok(())
    }
}

/// The scores of a span, with a stack of masks for those that passed.
///
/// Whether a pair passes is a coin toss, so a step writes whatever the outcome and moves the top of
/// the stack by the outcome, with no branch to mispredict.
#[repr(C, align(64))]
struct Hits {
    scores: [f32; ROWS * SPAN],
    /// A mask, with the position of its first score.
    masks: [(u32, u32); ROWS * SPAN / VECTORS + 1],
    pushed: usize,
    popped: usize,
}

impl Hits {
    #[inline(always)]
    fn new() -> Self {
        Self {
            scores: [0.0; _],
            masks: [(0, 0); _],
            pushed: 0,
            popped: 0,
        }
    }

    #[inline(always)]
    fn push<D: Dot>(&mut self, at: usize, scores: &[Floats<D>; VECTORS], mask: u32) {
        let scores: &[f32] = cast_slice(scores);
        cast_slice_mut(&mut self.scores[at..][..scores.len()]).copy_from_slice(scores);
        self.masks[self.pushed] = (mask, at as u32);
        self.pushed += usize::from(mask != 0);
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<(usize, f32)> {
        if self.popped == self.pushed {
            (self.pushed, self.popped) = (0, 0);
            return None;
        }
        let (mask, first) = &mut self.masks[self.popped];
        let at = (*first + mask.trailing_zeros()) as usize;
        *mask &= *mask - 1;
        self.popped += usize::from(*mask == 0);
        Some((at, self.scores[at]))
    }
}

/// Keys on their way to lists.
struct Offers {
    /// The key, its list, and the column whose bound that is.
    queue: Vec<(Key, u32, u32)>,
    len: usize,
}

impl Offers {
    fn new() -> Self {
        Self {
            queue: vec![(Key::EMPTY, 0, 0); BATCH + 2 * ROWS * SPAN + LISTS_AHEAD],
            len: 0,
        }
    }

    #[inline(always)]
    fn push_if(&mut self, wanted: bool, key: Key, list: u32, column: usize) {
        self.queue[self.len] = (key, list, column as u32);
        self.len += usize::from(wanted);
    }

    #[inline(always)]
    fn flush<S: Simd>(&mut self, simd: S, lists: &Lists, column_bounds: &mut [f32]) {
        for (_, list, _) in &self.queue[..LISTS_AHEAD] {
            lists.prefetch(*list);
        }
        let queue = self.queue[..self.len].iter();
        for (&(key, list, column), later) in queue.zip(&self.queue[LISTS_AHEAD..]) {
            lists.prefetch(later.1);
            lists.offer(simd, list, key);
            column_bounds[column as usize] = lists.bound(list);
        }
        self.len = 0;
    }
}
