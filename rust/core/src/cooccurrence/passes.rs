//! Counting a set of rows: at once where the ids fit in memory, else some rows in each pass.

use std::borrow::Cow;
use std::sync::Mutex;

use rayon::prelude::*;

use super::Value;
use super::plan::Plan;
use super::postings::{Postings, RowSet};
use crate::memory::{prefetch_item, release_freed_pages, zeroed};
use crate::rows::{Accumulator, Entries, Sparse, Writer};
use crate::text::Id;
use crate::{Control, Result};

/// Empties a row's accumulator, whose cells count in the given unit, into entries of the result.
pub type Finish<'a, V> = &'a (dyn Fn(usize, &mut Accumulator, f64, &mut Entries<V>) + Sync);

/// Adds the counts of one slot to an empty accumulator.
type Fill<'a> = &'a (dyn Fn(usize, &mut Accumulator) -> Result<()> + Sync);

/// Positions are 32-bit.
const MAX_STRETCH: usize = 1 << 31;
/// The ids of a stretch that stay in one core's share of the caches.
const CACHED_IDS: usize = 1 << 20;
/// How often the positions of finished rows are freed. Common words come first and have most of
/// them, so few are left when the result is at its largest.
const RELEASES: usize = 4;

pub struct Counter<'a> {
    pub plan: &'a Plan<'a>,
    /// Bytes for the loaded ids, their postings and the unfinished rows.
    pub budget: usize,
    pub control: &'a Control,
    pub stage: &'static str,
}

/// Part of the stream in memory, with a reach of context on both sides.
struct Stretch<'a, I: Id> {
    ids: Cow<'a, [I]>,
    postings: Postings,
}

/// A row between stretches, in whichever form is smaller.
enum Unfinished<'a, I> {
    Counts(&'a mut [u64]),
    /// Copies of the word's windows, back to back, and how many ids of them are filled.
    Windows(&'a mut [I], usize),
}

impl Counter<'_> {
    pub fn run<I: Id, V: Value>(
        &self,
        rows: RowSet,
        capacity: usize,
        finish: Finish<'_, V>,
    ) -> Result<Sparse<V>> {
        let Plan {
            stream,
            kernel,
            n_workers,
            buffer_bytes,
            ..
        } = self.plan;
        let occurrences = |slot| stream.frequencies[rows.row(slot)].count;
        self.control
            .begin(self.stage, (0..rows.len).map(occurrences).sum());
        let mut writer = Writer::new(capacity, *buffer_bytes)?;
        let mut workers = Accumulator::several(*n_workers, stream.n_words(), self.control.arch)?;
        let mut emit = |rows: RowSet, fill: Fill<'_>| {
            let most = |slot| self.plan.most_entries(rows.row(slot));
            writer.append(rows.len, &most, &mut workers, &|accumulator, slot, out| {
                fill(slot, accumulator)?;
                finish(rows.row(slot), accumulator, kernel.unit, out);
                Ok(())
            })
        };
        let per_id = size_of::<I>() + 4;
        if rows.len == 0 {
        } else if stream.len <= MAX_STRETCH.min(self.budget / per_id) {
            let mut stretch = self.stretch::<I>(stream.len)?;
            self.load(&mut stretch, 0, rows)?;
            let step = rows.len.div_ceil(RELEASES);
            for first in (0..rows.len).step_by(step) {
                stretch.postings.forget_before(first);
                self.plan.release_freed_pages();
                let part = rows.part(first..rows.len.min(first + step));
                emit(part, &|slot, accumulator| {
                    if slot + 1 < part.len {
                        let next = stretch.postings.of(first + slot + 1);
                        next.for_each(|centres| kernel.prefetch(&stretch.ids, centres));
                    }
                    self.add_loaded(&stretch, part.row(slot), first + slot, accumulator)
                })?;
            }
        } else {
            // Each stretch brings every row of counts through the cache, so those want a long one.
            // Copies of windows are made fastest from a stretch that is itself in the cache.
            let long = (self.budget / 3 / per_id).clamp(1, MAX_STRETCH);
            let short = long.min(CACHED_IDS * n_workers);
            let is_dense = |&slot: &usize| self.cells_of::<I>(rows.row(slot)) == stream.n_words();
            let split = (0..rows.len).rfind(is_dense).map_or(0, |slot| slot + 1);
            for (slots, len) in [(0..split, long), (split..rows.len, short)] {
                self.in_passes::<I>(rows.part(slots), len, self.budget - len * per_id, &mut emit)?;
                release_freed_pages();
            }
        }
        Ok(writer.finish())
    }

    fn stretch<I: Id>(&self, len: usize) -> Result<Stretch<'_, I>> {
        let (stream, reach) = (self.plan.stream, self.plan.kernel.reach());
        let ids = match stream.in_place(reach).filter(|_| len == stream.len) {
            Some(ids) => Cow::Borrowed(ids),
            None => Cow::Owned(zeroed(len + 2 * reach)?),
        };
        Ok(Stretch {
            ids,
            postings: Postings::new(self.plan.n_workers),
        })
    }

    fn load<I: Id>(&self, stretch: &mut Stretch<I>, start: usize, rows: RowSet) -> Result<()> {
        let Plan { stream, kernel, .. } = self.plan;
        let reach = kernel.reach();
        let len = (stretch.ids.len() - 2 * reach).min(stream.len - start);
        if let Cow::Owned(ids) = &mut stretch.ids {
            let ids = &mut ids[..len + 2 * reach];
            stream.read_parallel(start as isize - reach as isize, ids, self.control)?;
        }
        stretch
            .postings
            .index(&stretch.ids, reach..reach + len, rows, self.control)
    }

    fn add_loaded<I: Id>(
        &self,
        stretch: &Stretch<I>,
        row: usize,
        slot: usize,
        accumulator: &mut Accumulator,
    ) -> Result<()> {
        if accumulator.prefers_dense(self.plan.additions(row)) {
            return self.add_dense(stretch, slot, accumulator.dense());
        }
        for centres in stretch.postings.of(slot) {
            self.plan.kernel.add(
                &stretch.ids,
                centres,
                &mut accumulator.tracked(),
                self.control,
            )?;
        }
        self.control
            .advance(self.plan.stream.frequencies[row].count)
    }

    fn add_dense<I: Id>(&self, stretch: &Stretch<I>, slot: usize, cells: &mut [u64]) -> Result<()> {
        let add = |centres: &[u32], cells: &mut [u64]| {
            self.plan
                .kernel
                .add(&stretch.ids, centres, cells, self.control)?;
            self.control.advance(centres.len() as u64)
        };
        let (n_workers, n_cells) = (self.plan.n_workers, cells.len());
        let occurrences: usize = stretch.postings.of(slot).map(<[u32]>::len).sum();
        if n_workers == 1 || occurrences < n_cells.max(stretch.ids.len() / 16 / n_workers) {
            return stretch
                .postings
                .of(slot)
                .try_for_each(|centres| add(centres, cells));
        }
        // A word as common as "the" would keep one thread busy while the others wait.
        let cells = Mutex::new(cells);
        stretch
            .postings
            .of(slot)
            .collect::<Vec<_>>()
            .into_par_iter()
            .try_for_each(|centres| {
                let mut part = zeroed(n_cells)?;
                add(centres, &mut part)?;
                let mut cells = cells.lock().expect("no holder panics");
                cells
                    .iter_mut()
                    .zip(part)
                    .for_each(|(cell, count)| *cell += count);
                Ok(())
            })
    }

    /// The 8-byte cells of a row's [`Unfinished`] form.
    fn cells_of<I: Id>(&self, row: usize) -> usize {
        let Plan { stream, kernel, .. } = self.plan;
        let window_bytes = (2 * kernel.reach() + 1) * size_of::<I>();
        let bytes = (stream.frequencies[row].count as usize).saturating_mul(window_bytes);
        bytes.div_ceil(8).min(stream.n_words())
    }

    /// Reads the stream once for each run of rows whose unfinished forms fit in `arena_bytes`.
    fn in_passes<I: Id>(
        &self,
        rows: RowSet,
        stretch_len: usize,
        arena_bytes: usize,
        emit: &mut dyn FnMut(RowSet, Fill<'_>) -> Result<()>,
    ) -> Result<()> {
        let (stream, n_words) = (self.plan.stream, self.plan.stream.n_words());
        let cells_of = |slot| self.cells_of::<I>(rows.row(slot));
        let needed: usize = (0..rows.len).map(cells_of).sum();
        let mut arena = zeroed::<u64>(
            (arena_bytes / 8)
                .clamp(n_words, MAX_STRETCH.max(n_words))
                .min(needed),
        )?;
        let mut stretch = self.stretch::<I>(stretch_len)?;
        let mut next = 0;
        while next < rows.len {
            let (first, mut free, mut unfinished) = (next, &mut arena[..], Vec::new());
            while next < rows.len && cells_of(next) <= free.len() {
                let cells = free.split_off_mut(..cells_of(next)).expect("checked above");
                unfinished.push(match cells.len() == n_words {
                    true => Unfinished::Counts(cells),
                    false => Unfinished::Windows(bytemuck::cast_slice_mut(cells), 0),
                });
                next += 1;
            }
            let rows = rows.part(first..next);
            for start in (0..stream.len).step_by(stretch_len) {
                self.load(&mut stretch, start, rows)?;
                let slots = unfinished
                    .par_iter_mut()
                    .enumerate()
                    .with_max_len(1 + rows.len / 1024);
                slots.try_for_each(|(slot, row)| self.absorb(&stretch, slot, row, start == 0))?;
            }
            emit(rows, &|slot, accumulator| {
                self.complete(&unfinished[slot], accumulator)
            })?;
        }
        Ok(())
    }

    fn absorb<I: Id>(
        &self,
        stretch: &Stretch<I>,
        slot: usize,
        row: &mut Unfinished<'_, I>,
        is_first: bool,
    ) -> Result<()> {
        let (windows, filled) = match row {
            Unfinished::Counts(cells) => {
                if is_first {
                    cells.fill(0);
                }
                return self.add_dense(stretch, slot, cells);
            }
            Unfinished::Windows(windows, filled) => (windows, filled),
        };
        let reach = self.plan.kernel.reach();
        for centres in stretch.postings.of(slot) {
            for (i, &centre) in centres.iter().enumerate() {
                if let Some(&ahead) = centres.get(i + 4) {
                    prefetch_item(&stretch.ids, ahead as usize - reach);
                    prefetch_item(&stretch.ids, ahead as usize + reach);
                }
                let window = &stretch.ids[centre as usize - reach..=centre as usize + reach];
                windows[*filled..][..window.len()].copy_from_slice(window);
                *filled += window.len();
            }
        }
        self.control.check()
    }

    fn complete<I: Id>(
        &self,
        row: &Unfinished<'_, I>,
        accumulator: &mut Accumulator,
    ) -> Result<()> {
        let (windows, kernel) = match row {
            Unfinished::Counts(cells) => {
                accumulator.dense().copy_from_slice(cells);
                return self.control.check();
            }
            Unfinished::Windows(windows, filled) => (&windows[..*filled], &self.plan.kernel),
        };
        let reach = kernel.reach();
        let centres: Vec<u32> = (reach..windows.len())
            .step_by(2 * reach + 1)
            .map(|at| at as u32)
            .collect();
        match accumulator.prefers_dense(windows.len() as u64) {
            true => kernel.add(windows, &centres, accumulator.dense(), self.control)?,
            false => kernel.add(windows, &centres, &mut accumulator.tracked(), self.control)?,
        }
        self.control.advance(centres.len() as u64)
    }
}
