//! Vectors as bytes: rounded to one grid for all of them, or copied if they are bytes already.

use bytemuck::cast_slice_mut;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::bytes::{SHORT_NORM, SHORT_VALUE, Word, to_byte};
use super::input::Input;
use super::points::{Coordinate, Points, Score};
use crate::Result;
use crate::memory::zeroed;
use crate::simd::vectorized;

const TASK_VALUES: usize = 1 << 18;

/// A value is about `centre + step * byte`. Nothing is clipped, and the step is the same in every
/// dimension, so that scores of bytes are scores of vectors in other units.
pub struct Grid<R> {
    centre: Vec<R>,
    pub step: f64,
}

impl<R: Coordinate> Grid<R> {
    /// The finest grid that holds all these points.
    pub fn around<T: Input<Real = R>>(arch: Arch, score: Score, all: &[Points<T>]) -> Self {
        let dim = all[0].dim;
        let tasks = all.par_iter().flat_map(|points| {
            let chunks = points.data.par_chunks(TASK_VALUES.div_ceil(dim) * dim);
            chunks.map(|data| arch.dispatch(Extremes(Points { data, dim })))
        });
        let mut ranges = vec![(f64::INFINITY, f64::NEG_INFINITY); dim];
        for [lows, highs] in tasks.collect::<Vec<_>>() {
            for (range, (low, high)) in ranges.iter_mut().zip(lows.into_iter().zip(highs)) {
                *range = (range.0.min(low.into()), range.1.max(high.into()));
            }
        }
        let middle = |&(low, high): &(f64, f64)| match score {
            Score::HalfSquaredDistance => R::from_f64(0.5 * (low + high)),
            Score::NegatedProduct => R::from_f64(0.0),
        };
        let centre: Vec<R> = ranges.iter().map(middle).collect();
        let reaches = ranges.iter().zip(&centre);
        let reaches = reaches.map(|(range, &at)| (at.into() - range.0).max(range.1 - at.into()));
        let step = (reaches.fold(0.0, f64::max) / 127.0).max(f32::MIN_POSITIVE.into());
        Self { centre, step }
    }

    /// A coarser grid, on which the points that have these codes suit sums in 16 bits.
    pub fn shortened(&self, arch: Arch, all: &[Codes]) -> Self {
        let rows = all
            .par_iter()
            .flat_map(|codes| codes.words.par_chunks(256 * codes.row_len));
        let row_len = all[0].row_len;
        let squares = rows.map(|words| {
            vectorized(
                arch,
                #[inline(always)]
                || {
                    let mut most = 0;
                    for row in words.chunks_exact(row_len) {
                        let (bytes, whole) = Word::read(row);
                        let square = |byte: i8| i32::from(byte).pow(2);
                        let evens = bytes
                            .as_chunks()
                            .0
                            .iter()
                            .map(|&[a, b, _, _]| square(a) + square(b));
                        let evens: i32 = evens.sum();
                        most = most.max(evens).max(whole as i32 - evens);
                    }
                    most
                },
            )
        });
        // Rounding moves a half by at most this: once for these codes, once for the new, and once
        // more for a centroid.
        let slack = 0.5 * (2.0 * row_len as f64).sqrt();
        let norm = f64::from(squares.max().unwrap_or(0)).sqrt() + slack;
        let factor =
            (norm / (f64::from(SHORT_NORM) - 2.0 * slack)).max(127.0 / f64::from(SHORT_VALUE));
        Self {
            centre: self.centre.clone(),
            step: self.step * factor,
        }
    }
}

struct Extremes<'a, T>(Points<'a, T>);

impl<T: Input> WithSimd for Extremes<'_, T> {
    type Output = [Vec<T::Real>; 2];

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Self::Output {
        let (points, mut buffer) = (self.0, Vec::new());
        let mut lows = T::widen(points.row(0), &mut buffer).to_vec();
        let mut highs = lows.clone();
        for row in points.data.chunks_exact(points.dim) {
            let row = T::widen(row, &mut buffer);
            for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(row) {
                *low = if value < *low { value } else { *low };
                *high = if value > *high { value } else { *high };
            }
        }
        [lows, highs]
    }
}

/// A matrix for the kernel on bytes.
pub struct Codes {
    words: Vec<Word>,
    row_len: usize,
}

impl Codes {
    pub fn new<T: Input>(arch: Arch, grid: &Grid<T::Real>, points: Points<T>) -> Result<Self> {
        let (dim, row_len) = (points.dim, Word::row_len(points.dim));
        let mut words = zeroed(points.len() * row_len)?;
        let rows = TASK_VALUES.div_ceil(dim);
        let tasks = words.par_chunks_mut(rows * row_len);
        (tasks.zip(points.data.par_chunks(rows * dim)))
            .for_each(|(words, data)| arch.dispatch(Round(grid, Points { data, dim }, words)));
        Ok(Self { words, row_len })
    }

    /// Whole numbers that fit a byte, as they are.
    pub fn verbatim<T: Input>(arch: Arch, points: Points<T>) -> Result<Self> {
        let centre = vec![T::Real::from_f64(0.0); points.dim];
        Self::new(arch, &Grid { centre, step: 1.0 }, points)
    }

    pub fn points(&self) -> Points<'_, Word> {
        Points {
            data: &self.words,
            dim: self.row_len,
        }
    }
}

struct Round<'a, T: Input>(&'a Grid<T::Real>, Points<'a, T>, &'a mut [Word]);

impl<T: Input> WithSimd for Round<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(grid, points, words) = self;
        let (scale, mut buffer) = (grid.step.recip() as f32, Vec::new());
        let rows = words.chunks_exact_mut(Word::row_len(points.dim));
        for (words, row) in rows.zip(points.data.chunks_exact(points.dim)) {
            let values = T::widen(row, &mut buffer).iter().zip(&grid.centre);
            for (byte, (&value, &centre)) in cast_slice_mut(words).iter_mut().zip(values) {
                *byte = to_byte((value - centre).to_f32() * scale);
            }
            Word::write_norm(words);
        }
    }
}
