//! Dense rows in 8-bit integers, each with a scale of its own.
//!
//! A row holds its integers, padding, and last its `f32` scale. It fills half a cache line or whole
//! ones, so averaging over links reads about a third of the lines that floats would take.

#[cfg(target_arch = "x86_64")]
mod fixed;

use rayon::prelude::*;

use crate::csr::{Csr, Index};
use crate::memory::{CACHE_LINE, prefetch_bytes};
use crate::simd::{nearest_byte, vectorized};
use crate::{Control, Result, ensure};

/// The most columns that a row may have.
pub const MAX_WIDTH: usize = 128;
const ROWS_PER_TASK: usize = 2048;
/// How many entries ahead a neighbour's row is asked for.
const LOOKAHEAD: usize = 24;

/// The bytes of a row of `width` columns.
pub fn stride(width: usize) -> usize {
    match width + size_of::<f32>() {
        ..=32 => 32,
        bytes => bytes.next_multiple_of(CACHE_LINE),
    }
}

/// Evaluates `$body` with `$lanes` a constant from `$width` up to its [`stride`].
macro_rules! with_lanes {
    ($width:expr, |$lanes:ident| $body:expr) => {
        with_lanes!($width, $lanes, $body, 32 64 96 128)
    };
    ($width:expr, $lanes:ident, $body:expr, $($count:literal)*) => {
        match $width {
            $(width if width <= $count => {
                const $lanes: usize = $count;
                $body
            })*
            _ => unreachable!("the width was checked"),
        }
    };
}

/// Packs the rows of `vectors` into `out`.
pub fn pack(vectors: &[f32], width: usize, out: &mut [u8], control: &Control) -> Result<()> {
    let n_rows = count_rows(out, width)?;
    ensure!(vectors.len() == n_rows * width, "the shapes do not match");
    for_each_row(
        out,
        stride(width),
        control,
        #[inline(always)]
        |row, out| store(&vectors[row * width..][..width], 1.0, out),
    )
}

pub fn squared_lengths(rows: &[u8], width: usize, control: &Control) -> Result<Vec<f32>> {
    let (mut out, stride) = (vec![0.0; count_rows(rows, width)?], stride(width));
    for_each_row(
        &mut out,
        1,
        control,
        #[inline(always)]
        |row, out| {
            let row = &rows[row * stride..][..stride];
            let values = row[..width].iter().map(|&byte| i32::from(byte as i8));
            let squares: i32 = values.map(|value| value * value).sum();
            out[0] = squares as f32 * scale(row) * scale(row);
        },
    )?;
    Ok(out)
}

/// One step of the random walk on `graph` with a self-loop of weight 1 at every node. Given a mask,
/// only its rows are averaged, and the rest are zero.
pub fn step<I: Index>(
    graph: Csr<f32, I>,
    rows: &[u8],
    width: usize,
    mask: Option<&[bool]>,
    out: &mut [u8],
    control: &Control,
) -> Result<()> {
    let (n_rows, stride) = (count_rows(rows, width)?, stride(width));
    let sides = [
        graph.n_rows(),
        graph.n_cols(),
        mask.map_or(n_rows, <[_]>::len),
    ];
    let fits = sides == [n_rows; 3] && out.len() == rows.len();
    ensure!(fits, "the shapes do not match");
    #[cfg(target_arch = "x86_64")]
    let avx2 = match control.arch {
        pulp::Arch::V4(simd) => Some(*simd),
        pulp::Arch::V3(simd) => Some(simd),
        _ => None,
    };
    let all_columns = graph.entries(0..graph.nnz()).0;
    with_lanes!(width, |LANES| for_each_row(
        out,
        stride,
        control,
        #[inline(always)]
        |row, out| {
            if mask.is_some_and(|mask| !mask[row]) {
                return set_scale(out, 0.0);
            }
            let span = graph.span(row..row + 1);
            let (columns, weights) = graph.entries(span.clone());
            let degree = 1.0 + weights.iter().sum::<f32>();
            let links = span.zip(columns).zip(weights).map(
                #[inline(always)]
                |((at, column), &weight)| {
                    if let Some(ahead) = all_columns.get(at + LOOKAHEAD) {
                        let start = ahead.position().wrapping_mul(stride);
                        prefetch_bytes(rows.as_ptr().wrapping_add(start), stride);
                    }
                    // The caller has checked the graph; the clamp keeps a changed one in bounds.
                    let row = &rows[column.position().min(n_rows - 1) * stride..][..stride];
                    (row, weight * scale(row))
                },
            );
            let own = &rows[row * stride..][..stride];
            #[cfg(target_arch = "x86_64")]
            if let Some(simd) = avx2.filter(|_| columns.len() < fixed::MAX_TERMS) {
                let mut terms = [(own, scale(own)); fixed::MAX_TERMS];
                for (term, link) in terms[1..].iter_mut().zip(links) {
                    *term = link;
                }
                let (sums, unit) =
                    fixed::sum::<{ LANES / fixed::LANES }>(simd, &terms[..=columns.len()]);
                let mut values = [0.0; LANES];
                for (value, &sum) in values.iter_mut().zip(sums.as_flattened()) {
                    *value = f32::from(sum) * unit;
                }
                return store(&values[..width], 1.0 / degree, out);
            }
            let mut sums = [0.0; LANES];
            add_row(&mut sums, own, scale(own));
            for (row, factor) in links {
                add_row(&mut sums, row, factor);
            }
            let copy = sums;
            store(&copy[..width], 1.0 / degree, out);
        }
    ))
}

/// Adds `rows @ weights` to `out`. `weights` has `width` rows of `n_columns`.
pub fn add_product(
    rows: &[u8],
    width: usize,
    weights: &[f32],
    n_columns: usize,
    out: &mut [f32],
    control: &Control,
) -> Result<()> {
    // The sums of a panel and a group fit the registers of AVX2.
    const PANEL: usize = 24;
    const GROUP: usize = 3;
    let (n_rows, stride) = (count_rows(rows, width)?, stride(width));
    let fits = weights.len() == width * n_columns && out.len() == n_rows * n_columns;
    ensure!(fits && n_columns > 0, "the shapes do not match");
    let mut panels = vec![[0.0; PANEL]; n_columns.div_ceil(PANEL) * width];
    for (at, &weight) in weights.iter().enumerate() {
        let (row, column) = (at / n_columns, at % n_columns);
        panels[column / PANEL * width + row][column % PANEL] = weight;
    }
    for_each_row(
        out,
        GROUP * n_columns,
        control,
        #[inline(always)]
        |group, out| {
            let mut values = [[0.0; MAX_WIDTH]; GROUP];
            for (values, row) in values
                .iter_mut()
                .zip(rows[group * GROUP * stride..].chunks(stride))
            {
                let scale = scale(row);
                for (value, &byte) in values.iter_mut().zip(&row[..width]) {
                    *value = f32::from(byte as i8) * scale;
                }
            }
            for (index, panel) in panels.chunks(width).enumerate() {
                let mut sums = [[0.0; PANEL]; GROUP];
                for (at, weights) in (0..MAX_WIDTH).zip(panel) {
                    for row in 0..GROUP {
                        for lane in 0..PANEL {
                            sums[row][lane] += values[row][at] * weights[lane];
                        }
                    }
                }
                for (out, sums) in out.chunks_mut(n_columns).zip(sums) {
                    let pairs = out[index * PANEL..].iter_mut().zip(sums);
                    pairs.for_each(|(total, sum)| *total += sum);
                }
            }
        },
    )
}

fn count_rows(rows: &[u8], width: usize) -> Result<usize> {
    let fits = (1..=MAX_WIDTH).contains(&width) && rows.len().is_multiple_of(stride(width));
    ensure!(fits, "these are not packed rows of {width} columns");
    Ok(rows.len() / stride(width))
}

/// Calls `body` with the number and the values of each run of `len`, in parallel.
#[inline(always)]
fn for_each_row<T: Send>(
    out: &mut [T],
    len: usize,
    control: &Control,
    body: impl Fn(usize, &mut [T]) + Sync,
) -> Result<()> {
    let tasks = out.par_chunks_mut(ROWS_PER_TASK * len).enumerate();
    tasks.try_for_each(|(task, out)| {
        vectorized(
            control.arch,
            #[inline(always)]
            || {
                for (at, out) in out.chunks_mut(len).enumerate() {
                    body(task * ROWS_PER_TASK + at, out);
                }
            },
        );
        control.check()
    })
}

#[inline(always)]
fn scale(row: &[u8]) -> f32 {
    f32::from_ne_bytes(*row.last_chunk().expect("a row has a scale"))
}

#[inline(always)]
fn set_scale(row: &mut [u8], scale: f32) {
    *row.last_chunk_mut().expect("a row has a scale") = scale.to_ne_bytes();
}

/// The lanes past the row's width get values of no meaning.
#[inline(always)]
fn add_row<const LANES: usize>(sums: &mut [f32; LANES], row: &[u8], factor: f32) {
    let bytes: &[u8; LANES] = row.first_chunk().expect("the lanes fit the stride");
    for lane in 0..LANES {
        sums[lane] += factor * f32::from(bytes[lane] as i8);
    }
}

/// Packs `values` times `factor`.
#[inline(always)]
fn store(values: &[f32], factor: f32, row: &mut [u8]) {
    // Floats without a sign are in the order of their bits, and a maximum of integers vectorises.
    let bits = values.iter().map(|value| value.abs().to_bits());
    let largest = f32::from_bits(bits.fold(0, u32::max));
    // The square of a smaller row's scale would be no normal float.
    let tiny = largest < 1e-16;
    let inverse = if tiny { 0.0 } else { 127.0 / largest };
    for (byte, value) in row.iter_mut().zip(values) {
        *byte = nearest_byte(value * inverse) as u8;
    }
    set_scale(row, if tiny { 0.0 } else { largest / 127.0 * factor });
}
