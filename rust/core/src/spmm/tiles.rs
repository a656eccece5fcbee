//! A layout for a matrix that is applied many times: square tiles, with one byte for a column.
//!
//! A tile reads so few rows of B that they stay next to the core. Its runs, each the part of one row
//! inside it, are sorted by length, so the processor predicts where every loop ends.

use std::marker::PhantomData;

use bytemuck::Zeroable;
use pulp::Simd;

use super::dispatch::{PanelJob, Vectors};
use super::panel::{self, Panel, Unpack};
use super::plan::READS_TO_PACK;
use super::{Real, check_shapes, narrow};
use crate::csr::tasks::{run_tasks, split_output};
use crate::csr::{Csr, Index};
use crate::memory::{CACHE_LINE, Scratch, prefetch, prefetch_bytes};
use crate::{Control, Result, ensure};

/// The rows and the columns of a tile. Every `u8` is a valid position, so none needs a check.
const SIDE: usize = 256;
/// Tiles pay once a run has this many entries, on average.
const RUN_TO_TILE: f64 = 8.0;

#[derive(Clone, Copy)]
struct Run {
    row: u8,
    /// One less than the number of entries.
    rest: u8,
}

/// The tiles of [`SIDE`] adjacent rows.
#[derive(Clone, Default)]
struct Band {
    /// Where its entries start.
    start: usize,
    /// For each tile that has entries, its place in the band and its number of runs.
    tiles: Vec<(usize, usize)>,
    runs: Vec<Run>,
}

pub struct Tiles<T> {
    shape: (usize, usize),
    nnz: usize,
    bands: Vec<Band>,
    columns: Scratch,
    values: Scratch,
    value_type: PhantomData<T>,
}

/// Cuts a row's columns wherever they cross into another tile.
fn runs<I: Index>(columns: &[I]) -> impl Iterator<Item = &[I]> {
    columns
        .chunk_by(|left, right| left < right && left.position() / SIDE == right.position() / SIDE)
}

impl<T: Real> Tiles<T> {
    /// Whether tiles would be faster than CSR, judged from a sample of the rows.
    pub fn suit<I: Index>(a: Csr<T, I>) -> bool {
        // Less than a few bands would leave threads idle.
        if a.n_rows() < 4 * SIDE || a.nnz() < READS_TO_PACK * a.n_cols() {
            return false;
        }
        // Each sampled row speaks for an equal share of the entries, so no hub outvotes the rest.
        let sample = a.partition(128).into_iter().filter_map(Iterator::last);
        let runs_per_entry: Vec<_> = (sample.map(|row| a.row(row).0))
            .filter(|columns| !columns.is_empty())
            .map(|columns| runs(columns).count() as f64 / columns.len() as f64)
            .collect();
        RUN_TO_TILE * runs_per_entry.iter().sum::<f64>() < runs_per_entry.len() as f64
    }

    /// Whether a product this wide can use tiles. If the columns of each row rise, it then gives the
    /// same bytes as [`spmm`](super::spmm).
    pub fn accepts(&self, width: usize, control: &Control) -> bool {
        !narrow::takes::<T>(width, Vectors::new::<T>(control.arch, width).lanes)
    }

    pub fn new<I: Index>(a: Csr<T, I>) -> Result<Self> {
        let mut columns = Scratch::new(a.nnz())?;
        let mut values = Scratch::new(a.nnz() * size_of::<T>())?;
        let mut bands = vec![Band::default(); a.n_rows().div_ceil(SIDE)];
        let starts = (0..a.n_rows()).step_by(SIDE);
        let parts: Vec<_> = starts
            .map(|start| start..a.n_rows().min(start + SIDE))
            .collect();
        let len = |rows| a.span(rows).len();
        let tasks = (split_output(parts.clone(), columns.slice::<u8>(a.nnz()), len).into_iter())
            .zip(split_output(parts, values.slice::<T>(a.nnz()), len))
            .zip(&mut bands);

        let finished = run_tasks(
            tasks.collect(),
            |(((rows, mut columns), (_, mut values)), band)| {
                band.start = a.span(rows.clone()).start;
                let mut found = Vec::new();
                for row in rows {
                    let mut start = a.span(row..row + 1).start;
                    for run in runs(a.row(row).0) {
                        let last = run.last()?.position();
                        (last < a.n_cols()).then_some(())?;
                        // The bytes of the key are the tile, `Run::rest` and `Run::row`.
                        let key =
                            (last / SIDE * SIDE + run.len() - 1) as u64 * 256 + (row % SIDE) as u64;
                        found.push((key, start));
                        start += run.len();
                    }
                }
                found.sort_unstable_by_key(|run| run.0);
                for tile in found.chunk_by(|left, right| left.0 >> 16 == right.0 >> 16) {
                    band.tiles.push(((tile[0].0 >> 16) as usize, tile.len()));
                }
                band.runs.reserve_exact(found.len());
                for (at, &(key, start)) in found.iter().enumerate() {
                    if let Some(&(key, later)) = found.get(at + 4) {
                        let (columns, values) =
                            a.entries(later..later + usize::from(key.to_le_bytes()[1]) + 1);
                        prefetch_bytes(columns.as_ptr(), size_of_val(columns) + CACHE_LINE);
                        prefetch_bytes(values.as_ptr(), size_of_val(values) + CACHE_LINE);
                    }

                    let [row, rest, ..] = key.to_le_bytes();
                    band.runs.push(Run { row, rest });
                    let len = usize::from(rest) + 1;
                    let from = a.entries(start..start + len);
                    let to = columns
                        .split_off_mut(..len)?
                        .iter_mut()
                        .zip(values.split_off_mut(..len)?);
                    for ((column, value), from) in to.zip(from.0.iter().zip(from.1)) {
                        (*column, *value) = (from.0.position() as u8, *from.1);
                    }
                }
                Some(())
            },
        );
        finished.ok_or_else(|| a.column_error())?;
        Ok(Self {
            shape: (a.n_rows(), a.n_cols()),
            nnz: a.nnz(),
            bands,
            columns,
            values,
            value_type: PhantomData,
        })
    }

    /// Writes `self @ b` to `out`. Both dense matrices are row-major with `width` columns.
    pub fn spmm(&self, b: &[T], width: usize, out: &mut [T], control: &Control) -> Result<()> {
        check_shapes(self.shape, b, width, out)?;
        ensure!(
            self.accepts(width, control),
            "tiles need more than {width} columns"
        );
        if b.is_empty() {
            out.fill(T::zeroed());
            return Ok(());
        }
        let vectors = Vectors::new::<T>(control.arch, width);
        let panels = panel::split(b, width, vectors.lanes);
        let n_rows = self.shape.1.next_multiple_of(SIDE);
        panel::for_each_packed(&panels, n_rows, vectors, |panel| {
            let tasks = self.bands.iter().zip(out.chunks_mut(SIDE * width));
            run_tasks(tasks.collect(), |(band, out)| {
                let job = BandProduct {
                    matrix: self,
                    band,
                    panel: &panel,
                    width,
                    out,
                };
                vectors.run(panel.stride, job);
                control.check().ok()
            });
            control.check()
        })
    }
}

struct BandProduct<'a, T> {
    matrix: &'a Tiles<T>,
    band: &'a Band,
    panel: &'a Panel<'a, T>,
    width: usize,
    out: &'a mut [T],
}

#[repr(align(64))]
struct Aligned<T>(T);

impl<T: Real> PanelJob for BandProduct<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const N: usize>(self, simd: S) {
        let Self {
            matrix,
            band,
            panel,
            width,
            out,
        } = self;
        let b: &[T::Vector<S>] = bytemuck::cast_slice(panel.values);
        let blocks = b.as_chunks::<N>().0.as_chunks::<SIDE>().0;
        let mut columns = &matrix.columns.view::<u8>(matrix.nnz)[band.start..];
        let mut values = &matrix.values.view::<T>(matrix.nnz)[band.start..];
        let mut runs = &band.runs[..];
        let totals = &mut Aligned([[T::Vector::<S>::zeroed(); N]; SIDE]).0;

        for &(tile, count) in &band.tiles {
            let block = &blocks[tile];
            for (at, run) in runs[..count].iter().enumerate() {
                if let Some(later) = runs.get(at + 2) {
                    prefetch_bytes(&totals[usize::from(later.row)], size_of_val(&totals[0]));
                }
                prefetch(values.as_ptr().wrapping_add(128));
                let len = usize::from(run.rest) + 1;
                let mut sums = totals[usize::from(run.row)];
                for (&column, &weight) in columns[..len].iter().zip(&values[..len]) {
                    let (row, weight) = (&block[usize::from(column)], T::splat(simd, weight));
                    for vector in 0..N {
                        sums[vector] = T::mul_add(simd, [weight, row[vector], sums[vector]]);
                    }
                }
                totals[usize::from(run.row)] = sums;
                (columns, values) = (&columns[len..], &values[len..]);
            }
            runs = &runs[count..];
        }

        let from: &[T] = bytemuck::cast_slice(totals.as_flattened());
        Unpack {
            columns: panel.columns.clone(),
            from,
            to: out,
            width,
        }
        .run::<S, N>(simd);
    }
}
