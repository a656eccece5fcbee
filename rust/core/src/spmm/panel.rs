//! Panels of B, read in place or packed.

use std::ops::Range;

use pulp::Simd;

use super::Real;
use super::dispatch::{MAX_VECTORS, PanelJob, Vectors};
use crate::Result;
use crate::csr::tasks::run_tasks;
use crate::memory::{Scratch, prefetch_bytes};

/// Some adjacent columns of B, at least one vector wide.
///
/// Where they are not a whole number of vectors, the last vector overlaps the one before, so that
/// no load or store needs a mask.
pub struct Panel<'a, T> {
    pub columns: Range<usize>,
    /// The rows, `stride` apart, each with its last vector at the offset `last`.
    pub values: &'a [T],
    pub stride: usize,
    pub last: usize,
}

impl<T> Panel<'_, T> {
    /// The length of a row that holds each of its vectors whole.
    pub fn packed_stride(&self, lanes: usize) -> usize {
        self.columns.len().next_multiple_of(lanes)
    }
}

/// Where one of `N` vectors starts, in a row whose last vector starts at `last`.
#[inline(always)]
pub fn offset<const N: usize>(vector: usize, lanes: usize, last: usize) -> usize {
    if vector + 1 < N { vector * lanes } else { last }
}

/// Cuts B, which is not empty, into the fewest panels, of nearly equal widths, the widest first.
pub fn split<T>(b: &[T], width: usize, lanes: usize) -> Vec<Panel<'_, T>> {
    let vectors = width.div_ceil(lanes);
    let count = vectors.div_ceil(MAX_VECTORS);
    let edge = |panel: usize| ((panel * vectors).div_ceil(count) * lanes).min(width);
    let panel = |columns: Range<usize>| Panel {
        values: &b[columns.start..],
        stride: width,
        last: columns.len() - lanes,
        columns,
    };
    (0..count).map(|at| panel(edge(at)..edge(at + 1))).collect()
}

const ROWS_PER_TASK: usize = 2048;

/// Lends `body` a copy of each panel in turn, with adjacent rows of whole, aligned vectors. The
/// copy has room for `n_rows` rows; those past B's own hold any values.
pub fn for_each_packed<T: Real>(
    panels: &[Panel<T>],
    n_rows: usize,
    vectors: Vectors,
    mut body: impl FnMut(Panel<T>) -> Result<()>,
) -> Result<()> {
    let bytes = panels[0].packed_stride(vectors.lanes) * n_rows * size_of::<T>();
    Scratch::lend(bytes, |scratch| {
        for panel in panels {
            let stride = panel.packed_stride(vectors.lanes);
            let values = scratch.slice(n_rows * stride);
            let sources = panel.values.chunks(panel.stride * ROWS_PER_TASK);
            let tasks = values.chunks_mut(stride * ROWS_PER_TASK).zip(sources);
            run_tasks(tasks.collect(), |(to, from)| {
                vectors.run(stride, Pack { panel, from, to });
                Some(())
            });
            body(Panel {
                columns: panel.columns.clone(),
                values,
                stride,
                last: stride - vectors.lanes,
            })?;
        }
        Ok(())
    })
}

struct Pack<'a, T> {
    panel: &'a Panel<'a, T>,
    from: &'a [T],
    to: &'a mut [T],
}

impl<T: Real> PanelJob for Pack<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const N: usize>(self, _: S) {
        let Self { panel, from, to } = self;
        let lanes = T::lanes::<S>();
        for (to, from) in to
            .chunks_exact_mut(N * lanes)
            .zip(from.chunks(panel.stride))
        {
            prefetch_bytes(
                from.as_ptr().wrapping_add(8 * panel.stride),
                size_of_val(to) + 1,
            );
            for vector in 0..N {
                let from = &from[offset::<N>(vector, lanes, panel.last)..][..lanes];
                to[vector * lanes..][..lanes].copy_from_slice(from);
            }
        }
    }
}

/// Copies packed rows to some columns of rows that are `width` long.
pub struct Unpack<'a, T> {
    pub columns: Range<usize>,
    pub from: &'a [T],
    pub to: &'a mut [T],
    pub width: usize,
}

impl<T: Real> PanelJob for Unpack<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const N: usize>(self, _: S) {
        let Self {
            columns,
            from,
            to,
            width,
        } = self;
        let lanes = T::lanes::<S>();
        for (to, from) in to.chunks_exact_mut(width).zip(from.chunks_exact(N * lanes)) {
            for vector in 0..N {
                let start = columns.start + offset::<N>(vector, lanes, columns.len() - lanes);
                to[start..][..lanes].copy_from_slice(&from[vector * lanes..][..lanes]);
            }
        }
    }
}
