//! Sparse times dense products.
//!
//! B is cut into panels of columns that fit in registers ([`kernel`]). A [`Plan`] says how to keep
//! the panels' rows in cache, and each output row has one owner.

mod kernel;
mod plan;
mod real;

use std::ops::Range;

use crate::csr::tasks::{run_tasks, split_output, workers};
use crate::csr::{Csr, Index};
use crate::memory::{CACHE_LINE, Scratch, prefetch};
use crate::{Control, Result, ensure, simd};
use kernel::{Cursor, Kernel, Panel, Sweep};
use plan::Plan;

pub use plan::Tuning;
pub use real::Real;

/// The rows of A that take a block of B together.
const BATCH: usize = 512;
/// The rows of A that pass over all the panels together, where there are several.
const WIDE_BATCH: usize = 8;
const TASKS_PER_WORKER: usize = 16;
/// The bounds on a task's multiply-adds: worth a lock, and quick to cancel.
const TASK_WORK: Range<usize> = 1 << 18..1 << 26;

/// Writes `a @ b` to `out`. Both dense matrices are row-major with `width` columns.
pub fn spmm<T: Real, I: Index>(
    a: Csr<T, I>,
    b: &[T],
    width: usize,
    out: &mut [T],
    control: &Control,
) -> Result<()> {
    spmm_tuned(a, b, width, out, control, Tuning::default())
}

/// [`spmm`] for other sizes of cache.
pub fn spmm_tuned<T: Real, I: Index>(
    a: Csr<T, I>,
    b: &[T],
    width: usize,
    out: &mut [T],
    control: &Control,
    tuning: Tuning,
) -> Result<()> {
    ensure!(
        Some(b.len()) == a.n_cols().checked_mul(width)
            && Some(out.len()) == a.n_rows().checked_mul(width),
        "the dense matrices do not fit {}",
        a.name()
    );
    if b.is_empty() {
        out.fill(T::zeroed());
        return a.check_columns().map(drop);
    }
    let kernel = Kernel::new::<T>(simd::selected().1, width);
    let plan = Plan::new(a, b, width, kernel, tuning);
    let panels: Vec<_> = (plan.panels.iter())
        .map(|columns| Panel {
            columns: columns.clone(),
            values: &b[columns.start..],
            stride: width,
            last: columns.len() - kernel.lanes,
        })
        .collect();
    let product = Product {
        a,
        width,
        plan,
        control,
    };
    if !product.plan.pack {
        return product.pass(&panels, out);
    }
    let widest = panels.iter().map(|panel| panel.columns.len()).max();
    let row = widest.unwrap_or(0).next_multiple_of(kernel.lanes) * size_of::<T>();
    let mut scratch = Scratch::new(row * a.n_cols())?;
    for panel in &panels {
        product.pass(&[pack(panel, a.n_cols(), kernel.lanes, &mut scratch)], out)?;
    }
    Ok(())
}

/// Copies a panel so that its rows are adjacent and no vector straddles two cache lines.
fn pack<'a, T: Real>(
    panel: &Panel<T>,
    n_rows: usize,
    lanes: usize,
    scratch: &'a mut Scratch,
) -> Panel<'a, T> {
    const ROWS: usize = 1024;
    let len = panel.columns.len();
    let stride = len.next_multiple_of(lanes);
    let values = scratch.slice(n_rows * stride);
    let sources = panel.values.chunks(panel.stride * ROWS);
    let tasks = values.chunks_mut(stride * ROWS).zip(sources).collect();
    run_tasks(tasks, |(to, from)| {
        for (to, from) in to.chunks_exact_mut(stride).zip(from.chunks(panel.stride)) {
            let later = from.as_ptr().wrapping_add(8 * panel.stride);
            for byte in (0..=size_of_val(to)).step_by(CACHE_LINE) {
                prefetch(later.wrapping_byte_add(byte));
            }
            to[..len].copy_from_slice(&from[..len]);
            if len < stride {
                to[stride - lanes..].copy_from_slice(&from[len - lanes..len]);
            }
        }
        Some(())
    });
    Panel {
        columns: panel.columns.clone(),
        values,
        stride,
        last: stride - lanes,
    }
}

struct Product<'a, T, I> {
    a: Csr<'a, T, I>,
    width: usize,
    plan: Plan,
    control: &'a Control,
}

impl<T: Real, I: Index> Product<'_, T, I> {
    /// Fills the panels' columns of every output row.
    fn pass(&self, panels: &[Panel<T>], out: &mut [T]) -> Result<()> {
        let Self { a, width, .. } = *self;
        let columns: usize = panels.iter().map(|panel| panel.columns.len()).sum();
        let units = a.nnz() + a.n_rows();
        let work = units.saturating_mul(columns.max(16));
        let parts = (TASKS_PER_WORKER * workers())
            .min(work / TASK_WORK.start)
            .max(work / TASK_WORK.end)
            .max(1);
        let batch = if panels.len() > 1 { WIDE_BATCH } else { BATCH };

        let finished = if self.plan.reorder {
            let mut cursors: Vec<_> = self.cursors(0..a.n_rows(), out).collect();
            cursors.sort_by_cached_key(|cursor| a.entries(cursor.entries.clone()).0.first());
            let mut done = 0;
            let tasks = cursors.split_inclusive_mut(|cursor| {
                done += cursor.entries.len() + 1;
                let full = done >= units / parts;
                done *= usize::from(!full);
                full
            });
            run_tasks(tasks.collect(), |cursors| {
                cursors
                    .chunks_mut(batch)
                    .try_for_each(|batch| self.finish(panels, batch))
            })
        } else {
            let tasks = split_output(a.partition(parts), out, |rows| rows.len() * width);
            run_tasks(tasks, |(rows, out)| {
                let batch = rows.len().div_ceil(rows.len().div_ceil(batch).max(1));
                let mut rest = self.cursors(rows, out);
                let mut cursors = Vec::with_capacity(batch);
                while rest.len() > 0 {
                    cursors.clear();
                    cursors.extend(rest.by_ref().take(batch));
                    self.finish(panels, &mut cursors)?;
                }
                Some(())
            })
        };
        self.control.check()?;
        finished.ok_or_else(|| a.column_error())
    }

    fn cursors<'o>(
        &self,
        rows: Range<usize>,
        out: &'o mut [T],
    ) -> impl ExactSizeIterator<Item = Cursor<'o, T>> {
        rows.zip(out.chunks_exact_mut(self.width))
            .map(|(row, out)| Cursor {
                out,
                entries: self.a.span(row..row + 1),
            })
    }

    /// Runs a batch of rows over the panels. Fails on a column out of range, or once cancelled.
    fn finish(&self, panels: &[Panel<T>], cursors: &mut [Cursor<T>]) -> Option<()> {
        let Self { a, ref plan, .. } = *self;
        let is_long = |cursor: &Cursor<T>| cursor.entries.len() >= plan.long;
        if cursors.iter().any(is_long) {
            cursors.sort_by_key(is_long);
        }
        let first_long = cursors.partition_point(|cursor| !is_long(cursor));
        let mut starts = [0; WIDE_BATCH];
        for (start, cursor) in starts.iter_mut().zip(&*cursors) {
            *start = cursor.entries.start;
        }

        let (indices, data) = a.entries(0..a.nnz());
        for panel in panels {
            self.control.check().ok()?;
            for (cursor, start) in cursors.iter_mut().zip(starts) {
                cursor.entries.start = start;
            }
            let (short, long) = cursors.split_at_mut(first_long);
            let mut sweep = Sweep {
                indices,
                data,
                panel,
                limit: a.n_cols(),
                resume: false,
                scattered: plan.reorder,
                lookahead: plan.lookahead,
            };
            plan.kernel.run(&sweep, short);
            // The last block has no lower bound, so it also takes what unsorted rows have left.
            (sweep.limit, sweep.scattered) = (0, true);
            while !long.is_empty() && sweep.limit < a.n_cols() {
                sweep.limit = a.n_cols().min(sweep.limit + plan.block_rows);
                plan.kernel.run(&sweep, long);
                sweep.resume = true;
            }
            if cursors.iter().any(|cursor| !cursor.entries.is_empty()) {
                return None;
            }
        }
        Some(())
    }
}
