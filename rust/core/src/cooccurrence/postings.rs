//! Where each word occurs in a stretch of the corpus.

use std::ops::Range;

use rayon::prelude::*;

use crate::bits::{list_ones, mask};
use crate::memory::{prefetch_item, zeroed};
use crate::simd::vectorized;
use crate::text::Id;
use crate::{Control, Result};

/// `len` rows, 2^`shift` apart from `first` on. A row's place among them is its slot.
#[derive(Clone, Copy)]
pub struct RowSet {
    first: usize,
    pub len: usize,
    pub shift: u32,
    is_all: bool,
}

impl RowSet {
    pub fn all(n_rows: usize) -> Self {
        Self {
            first: 0,
            len: n_rows,
            shift: 0,
            is_all: true,
        }
    }

    /// Evenly spaced rows: from 512 to 1,024 of them, or all if there are no more.
    pub fn sample(n_rows: usize) -> Self {
        let shift = (n_rows / 512).max(1).ilog2();
        let first = (1 << shift) / 2;
        Self {
            first,
            len: (n_rows - first).div_ceil(1 << shift),
            shift,
            is_all: false,
        }
    }

    pub fn row(self, slot: usize) -> usize {
        self.first + (slot << self.shift)
    }

    pub fn part(self, slots: Range<usize>) -> Self {
        Self {
            first: self.row(slots.start),
            len: slots.len(),
            shift: self.shift,
            is_all: false,
        }
    }

    /// Calls `visit(position, slot)` for each of these rows' ids.
    #[inline(always)]
    fn find_in<I: Id>(
        self,
        ids: &[I],
        control: &Control,
        mut visit: impl FnMut(usize, usize),
    ) -> Result<()> {
        const STEP: usize = 1 << 12;
        let (first, last) = (self.first as u32, self.row(self.len - 1) as u32);
        let (low, high, between) = (I::truncate(first), I::truncate(last), (1 << self.shift) - 1);
        let mut found = [0; STEP + 4];
        for (step, ids) in ids.chunks(STEP).enumerate() {
            control.check()?;
            if self.is_all {
                for (at, &id) in ids.iter().enumerate() {
                    if id <= high {
                        visit(step * STEP + at, id.index());
                    }
                }
                continue;
            }
            let mut len = 0;
            for (group, ids) in ids.chunks(64).enumerate() {
                let bits = mask(
                    ids,
                    #[inline(always)]
                    |id| {
                        (low <= id)
                            & (id <= high)
                            & (I::truncate((id.into() ^ first) & between) == I::truncate(0))
                    },
                );
                len += list_ones::<4>(bits, 64 * group, &mut found[len..]);
            }
            for &at in &found[..len] {
                let slot = (ids[at as usize].index() - self.first) >> self.shift;
                visit(step * STEP + at as usize, slot);
            }
        }
        Ok(())
    }
}

/// The positions in one thread's share of the stretch, sorted by falling slot, so that the first
/// slots can be cut off.
#[derive(Default)]
struct Share {
    /// Where each slot's positions end, and then 0.
    ends: Vec<u32>,
    positions: Vec<u32>,
}

pub struct Postings {
    shares: Vec<Share>,
}

impl Postings {
    pub fn new(n_shares: usize) -> Self {
        Self {
            shares: (0..n_shares).map(|_| Share::default()).collect(),
        }
    }

    /// Lists the positions of `rows`, which is not empty, in `ids[body]`, which ends below 2³².
    pub fn index<I: Id>(
        &mut self,
        ids: &[I],
        body: Range<usize>,
        rows: RowSet,
        control: &Control,
    ) -> Result<()> {
        let step = body.len().div_ceil(self.shares.len());
        self.shares
            .par_iter_mut()
            .enumerate()
            .try_for_each(|(index, share)| {
                let start = body.end.min(body.start + index * step);
                let ids = &ids[start..body.end.min(start + step)];
                vectorized(
                    control.arch,
                    #[inline(always)]
                    || share.index(ids, start, rows, control),
                )
            })
    }

    /// The rising positions of one slot, in a few runs.
    pub fn of(&self, slot: usize) -> impl Iterator<Item = &[u32]> {
        let shares = self.shares.iter();
        shares.map(move |share| &share.positions[share.end(slot + 1)..share.end(slot)])
    }

    /// Frees the positions of the slots before this one.
    pub fn forget_before(&mut self, slot: usize) {
        for share in &mut self.shares {
            share.positions.truncate(share.end(slot));
            share.positions.shrink_to_fit();
        }
    }
}

impl Share {
    fn end(&self, slot: usize) -> usize {
        self.ends[slot] as usize
    }

    #[inline(always)]
    fn index<I: Id>(
        &mut self,
        ids: &[I],
        offset: usize,
        rows: RowSet,
        control: &Control,
    ) -> Result<()> {
        self.ends.clear();
        self.ends.resize(rows.len + 1, 0);
        let ends = &mut self.ends[..];
        rows.find_in(
            ids,
            control,
            #[inline(always)]
            |_, slot| ends[slot] += 1,
        )?;
        // Each slot's count becomes its start, which the positions then move up to its end.
        let mut total = 0;
        for end in ends.iter_mut().rev() {
            total += std::mem::replace(end, total);
        }
        if self.positions.len() < total as usize {
            self.positions = Vec::new();
            self.positions = zeroed(ids.len())?;
        }
        let positions = &mut self.positions[..];
        rows.find_in(
            ids,
            control,
            #[inline(always)]
            |at, slot| {
                let cursor = &mut ends[slot];
                // Many rows are filled at once, which is more than the processor's prefetcher follows.
                prefetch_item(positions, *cursor as usize + 16);
                positions[*cursor as usize] = (offset + at) as u32;
                *cursor += 1;
            },
        )
    }
}
