//! The product with a transpose that is never built: each row of B is added to several output rows.
//!
//! Ranges of A's rows add into sums of their own, which are then added in order. The ranges depend
//! only on A, so the bytes do not depend on the number of threads.

use std::ops::Range;

use bytemuck::Zeroable;
use pulp::Simd;

use super::dispatch::{PanelJob, Vectors};
use super::panel::{self, Panel, offset};
use super::{Real, check_shapes};
use crate::csr::tasks::run_tasks;
use crate::csr::{Csr, Index};
use crate::memory::{CACHE_LINE, Scratch, prefetch_bytes};
use crate::{Control, Result};

/// A range's own sums pay once it adds to each of them this often.
const ADDS_PER_RANGE: usize = 48;
const MAX_RANGES: usize = 16;
/// The entries between two checks for cancellation, and the fewest in a range.
const ENTRIES_PER_STEP: usize = 1 << 16;
const ROWS_PER_TASK: usize = 2048;
/// The entries whose loads are all issued before any of their stores.
const GROUP: usize = 4;

/// Writes `a.T @ b` to `out`. Both dense matrices are row-major with `width` columns.
pub fn spmm_transposed<T: Real, I: Index>(
    a: Csr<T, I>,
    b: &[T],
    width: usize,
    out: &mut [T],
    control: &Control,
) -> Result<()> {
    check_shapes((a.n_cols(), a.n_rows()), b, width, out)?;
    if b.is_empty() || out.is_empty() {
        out.fill(T::zeroed());
        return a.check_columns().map(drop);
    }
    let vectors = Vectors::new::<T>(control.arch, width);
    let panels = panel::split(b, width, vectors.lanes);
    let worthwhile = (a.nnz() / a.n_cols() / ADDS_PER_RANGE).clamp(2, MAX_RANGES);
    let ranges = a.partition((1 << worthwhile.ilog2()).min(a.nnz() / ENTRIES_PER_STEP));
    let bytes = ranges.len() * a.n_cols() * panels[0].packed_stride(vectors.lanes) * size_of::<T>();

    Scratch::lend(bytes, |scratch| {
        for panel in &panels {
            let stride = panel.packed_stride(vectors.lanes);
            let len = a.n_cols() * stride;
            let sums = scratch.slice::<T>(ranges.len() * len);
            let tasks = ranges.iter().zip(sums.chunks_exact_mut(len)).collect();
            let finished = run_tasks(tasks, |(range, sums)| {
                sums.fill(T::zeroed());
                let step =
                    (range.len() * ENTRIES_PER_STEP / (a.span(range.clone()).len() + 1)).max(1);
                for start in range.clone().step_by(step) {
                    control.check().ok()?;
                    let rows = start..range.end.min(start + step);
                    vectors.run(
                        stride,
                        Scatter {
                            a,
                            rows,
                            panel,
                            sums,
                        },
                    )?;
                }
                Some(())
            });
            control.check()?;
            finished.ok_or_else(|| a.column_error())?;

            let (totals, others) = sums.split_at_mut(len);
            let tasks = totals
                .chunks_mut(ROWS_PER_TASK * stride)
                .zip(out.chunks_mut(ROWS_PER_TASK * width));
            run_tasks(tasks.enumerate().collect(), |(task, (totals, out))| {
                for other in others.chunks_exact(len) {
                    let other = &other[task * ROWS_PER_TASK * stride..];
                    totals
                        .iter_mut()
                        .zip(other)
                        .for_each(|(total, &sum)| *total += sum);
                }
                vectors.run(
                    stride,
                    panel::Unpack {
                        columns: panel.columns.clone(),
                        from: totals,
                        to: out,
                        width,
                    },
                );
                Some(())
            });
        }
        Ok(())
    })
}

struct Scatter<'a, T, I> {
    a: Csr<'a, T, I>,
    rows: Range<usize>,
    panel: &'a Panel<'a, T>,
    sums: &'a mut [T],
}

impl<T: Real, I: Index> PanelJob for Scatter<'_, T, I> {
    /// `None` for a column out of range.
    type Output = Option<()>;

    #[inline(always)]
    fn run<S: Simd, const N: usize>(self, simd: S) -> Option<()> {
        let Self {
            a,
            rows,
            panel,
            sums,
        } = self;
        let sums = bytemuck::cast_slice_mut::<T, T::Vector<S>>(sums)
            .as_chunks_mut::<N>()
            .0;
        let (lanes, bytes) = (T::lanes::<S>(), size_of::<[T::Vector<S>; N]>());
        for row in rows {
            let mut source = [T::Vector::<S>::zeroed(); N];
            for (vector, source) in source.iter_mut().enumerate() {
                let start = row * panel.stride + offset::<N>(vector, lanes, panel.last);
                *source = bytemuck::pod_read_unaligned(bytemuck::cast_slice(
                    &panel.values[start..][..lanes],
                ));
            }
            macro_rules! add_to {
                ($column:expr, $weight:expr) => {
                    let (sum, weight) =
                        (sums.get_mut($column.position())?, T::splat(simd, $weight));
                    for vector in 0..N {
                        sum[vector] = T::mul_add(simd, [weight, source[vector], sum[vector]]);
                    }
                };
            }
            let (columns, weights) = a.row(row);
            let (groups, last_columns) = columns.as_chunks::<GROUP>();
            let (weights, last_weights) = weights.as_chunks::<GROUP>();
            for (at, (&group, &weights)) in groups.iter().zip(weights).enumerate() {
                if bytes > CACHE_LINE
                    && let Some(later) = groups.get(at + 2)
                {
                    for column in later {
                        prefetch_bytes(sums.as_ptr().wrapping_add(column.position()), bytes);
                    }
                }
                for entry in 0..GROUP {
                    add_to!(group[entry], weights[entry]);
                }
            }
            for (column, &weight) in last_columns.iter().zip(last_weights) {
                add_to!(column, weight);
            }
        }
        Some(())
    }
}
