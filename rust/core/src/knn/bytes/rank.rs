//! Each row's nearest columns: how points are matched with cells, and how lists begin.

use bytemuck::cast_slice_mut;

use super::Word;
use super::dot::{Dot, Floats, WithDot};
use super::tile::{Columns, Strip, width};
use crate::Result;
use crate::knn::job::{Block, Kernel, ROWS, VECTORS};
use crate::knn::lists::Key;
use crate::knn::points::Points;
use crate::knn::select::{Seen, Selector};

pub struct Rank<'a> {
    pub columns: &'a Columns,
    pub points: Points<'a, Word>,
    pub rows: &'a [u32],
    pub count: usize,
    pub seen: Seen<'a>,
}

impl WithDot for Rank<'_> {
    type Output = Vec<Key>;

    #[inline(always)]
    fn with_dot<D: Dot>(self, dot: D) -> Vec<Key> {
        let Self { columns, rows, .. } = self;
        let mut selector = Selector::new(columns.len, self.count, self.seen, rows.len());
        let panels = selector.stride() / width::<D>();
        let mut strip = Strip::new(columns);
        for (first, ids) in (0..).step_by(ROWS).zip(rows.chunks(ROWS)) {
            strip.load::<D>(self.points, ids);
            for &id in rows[first + ids.len()..].iter().take(ROWS) {
                self.points.prefetch(id);
            }
            let scores = cast_slice_mut::<_, [Floats<D>; VECTORS]>(selector.scores());
            for panel in 0..columns.len.div_ceil(width::<D>()) {
                let tile = strip.times(dot, columns.panel::<D>(panel));
                for (row, &vectors) in tile.iter().enumerate() {
                    scores[row * panels + panel] = vectors;
                }
            }
            selector.select(dot.simd(), first..first + ids.len());
        }
        selector.keys
    }
}

/// A list with no bound lets every pair pass, so each row picks its best before it offers any.
pub struct ScanFirst<'a>(pub &'a Block<'a, Word>, pub &'a [u32]);

impl WithDot for ScanFirst<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_dot<D: Dot>(self, dot: D) -> Result<()> {
        const BATCH: usize = 64 * ROWS;
        let Self(block, rows) = self;
        let Block { job, lists, .. } = *block;
        let count = block.ids.len().min(job.k + usize::from(job.mutual));
        let mut keys = Vec::with_capacity(count);
        for rows in rows.chunks(BATCH) {
            job.control.check()?;
            let found = Word::nearest(&block.columns, job.queries, rows, count, Seen::default());
            for (at, (&row, found)) in rows.iter().zip(found.chunks(count)).enumerate() {
                lists.prefetch(*rows.get(at + 4).unwrap_or(&row));
                keys.clear();
                let to_point = |key: &Key| Key::new(key.score(), block.ids[key.id() as usize]);
                keys.extend(found.iter().map(to_point));
                keys.retain(|key| !job.mutual || key.id() != row);
                // Ties are in the order of the columns, which need not be that of the ids.
                keys.sort_unstable();
                lists.offer_sorted(dot.simd(), row, &keys);
            }
        }
        Ok(())
    }
}
