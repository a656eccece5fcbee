//! Sharing the rows of a CSR product among tasks, and taking each batch through its sweeps.

use std::ops::Range;

use super::Real;
use super::dispatch::Vectors;
use super::narrow::Narrow;
use super::panel::Panel;
use super::plan::Plan;
use super::prefetching::Prefetch;
use super::sweep::{Cursor, Store, Sweep, WriteOnce};
use crate::csr::tasks::{run_tasks, split_output, workers};
use crate::csr::{Csr, Index};
use crate::memory::Streaming;
use crate::{Control, Result};

/// The rows of A that take a block of B together.
const BATCH: usize = 512;
/// The rows of A that pass over all the panels together, where there are several.
const WIDE_BATCH: usize = 8;
const TASKS_PER_WORKER: usize = 16;
/// The bounds on a task's multiply-adds: worth a lock, and no long wait for the last one.
const TASK_WORK: Range<usize> = 1 << 18..1 << 26;

pub struct Product<'a, T, I> {
    pub a: Csr<'a, T, I>,
    pub width: usize,
    pub vectors: Vectors,
    pub plan: Plan,
    pub control: &'a Control,
}

impl<T: Real, I: Index> Product<'_, T, I> {
    /// Fills the panels' columns of every output row.
    pub fn pass(&self, panels: &[Panel<T>], out: &mut [T]) -> Result<()> {
        let Self { a, width, .. } = *self;
        let columns: usize = panels.iter().map(|panel| panel.columns.len()).sum();
        let units = a.nnz() + a.n_rows();
        let work = units.saturating_mul(columns.max(16));
        let parts = (TASKS_PER_WORKER * workers()).min(work / TASK_WORK.start);
        let parts = parts.max(work / TASK_WORK.end).max(1);
        let batch = if panels.len() > 1 { WIDE_BATCH } else { BATCH };

        let finished = if self.plan.reorder {
            let mut cursors: Vec<_> = self.cursors(0..a.n_rows(), out).collect();
            cursors
                .sort_by_cached_key(|cursor| a.entries(cursor.entries.clone()).0.first().copied());
            let mut done = 0;
            let tasks = cursors.split_inclusive_mut(|cursor| {
                done += cursor.entries.len() + 1;
                (done >= units / parts).then(|| done = 0).is_some()
            });
            run_tasks(tasks.collect(), |cursors| {
                cursors
                    .chunks_mut(batch)
                    .try_for_each(|batch| self.finish(panels, batch))
            })
        } else {
            let tasks = split_output(a.partition(parts), out, |rows| rows.len() * width);
            run_tasks(tasks, |(rows, out)| {
                if self.plan.narrow {
                    self.control.check().ok()?;
                    let panel = &panels[0];
                    return Narrow {
                        a,
                        rows,
                        panel,
                        out,
                    }
                    .multiply(self.control.arch);
                }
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
        let (indices, data) = a.entries(0..a.nnz());
        let blocked = plan.block_rows < a.n_cols();
        let streaming = (plan.stream && !blocked).then(Streaming::default);
        let rewound = if panels.len() > 1 { &*cursors } else { &[] };
        let starts: Vec<_> = rewound.iter().map(|cursor| cursor.entries.start).collect();

        for panel in panels {
            self.control.check().ok()?;
            for (cursor, &start) in cursors.iter_mut().zip(&starts) {
                cursor.entries.start = start;
            }
            let mut store = match &streaming {
                // SAFETY: without blocks a row has one sweep for each panel, the panels' columns do
                // not overlap, and `streaming` is dropped before the output is handed back.
                Some(streaming) => Store::Stream(unsafe { WriteOnce::new(streaming) }),
                None => Store::Replace,
            };
            // A block has no lower bound, so the last one takes whatever unsorted rows have left.
            for block in (0..a.n_cols()).step_by(plan.block_rows) {
                let sweep = |cursors: &mut [Cursor<T>], prefetch, lookahead| {
                    let sweep = Sweep {
                        indices,
                        data,
                        panel,
                        cursors,
                        limit: a.n_cols().min(block + plan.block_rows),
                        store,
                        scattered: blocked || plan.reorder,
                        lookahead: if prefetch == Prefetch::Nothing {
                            0
                        } else {
                            lookahead
                        },
                        every_line: prefetch == Prefetch::EveryLine,
                    };
                    self.vectors.run(panel.columns.len(), sweep);
                };
                match plan.prefetch {
                    Some((ahead, trial)) => trial.run(cursors, |some, how| sweep(some, how, ahead)),
                    None => sweep(cursors, Prefetch::Nothing, 0),
                }
                store = Store::Add;
            }
            if cursors.iter().any(|cursor| !cursor.entries.is_empty()) {
                return None;
            }
        }
        Some(())
    }
}
