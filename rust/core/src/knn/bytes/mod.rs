//! The kernel on bytes. Its tiles work in integers, so they give each pair's score outright.
//!
//! `dot` has the instructions, `tile` multiplies, `scan` offers the pairs that pass to the lists,
//! `rank` picks the nearest columns of each row, and `expand` follows neighbours' neighbours.

#[cfg(target_arch = "aarch64")]
mod arm;
mod dot;
mod expand;
mod rank;
mod scan;
mod tile;
#[cfg(target_arch = "x86_64")]
mod x86;

use bytemuck::{Pod, Zeroable, cast, cast_slice, cast_slice_mut};

use self::dot::{Dot, WithDot};
pub use self::dot::{Dots, SHORT_NORM, SHORT_VALUE};
pub use self::expand::Expand;
use self::rank::{Rank, ScanFirst};
use self::scan::Scan;
use self::tile::Columns;
use super::job::{Block, Kernel};
use super::lists::Key;
use super::points::{Points, Score};
use super::select::Seen;
use crate::Result;
use crate::simd::nearest_byte;

/// Up to here, twice any sum of products fits an `i32`.
pub const MAX_DIMENSIONS: usize = 1 << 14;

/// A row of words holds a point's bytes, padded with zeros, and then its squared norm.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Word([i8; 4]);

impl Word {
    /// The length of a row for points of `dim` bytes.
    pub fn row_len(dim: usize) -> usize {
        dim.div_ceil(4) + 1
    }

    /// The bytes of a row, and its squared norm.
    #[inline(always)]
    pub fn read(row: &[Self]) -> (&[i8], u32) {
        let (words, norm) = row.split_at(row.len() - 1);
        (cast_slice(words), cast(norm[0]))
    }

    /// Completes a row, of which the caller has written the bytes.
    #[inline(always)]
    pub fn write_norm(row: &mut [Self]) {
        let squares = Self::read(row).0.iter().map(|&byte| i32::from(byte).pow(2));
        row[row.len() - 1] = cast(squares.sum::<i32>());
    }
}

impl Kernel for Word {
    type Arch = Dots;
    type Columns = Columns;

    const CELL_SCALE: f64 = 10.0;

    fn mean(dots: Dots, points: Points<Self>, ids: &[u32]) -> Vec<Self> {
        dots.dispatch(Mean(points, ids))
    }

    fn pack(dots: Dots, score: Score, points: Points<Self>, ids: &[u32]) -> Columns {
        Columns::pack(dots, score, points, ids)
    }

    fn nearest(
        columns: &Columns,
        points: Points<Self>,
        rows: &[u32],
        count: usize,
        seen: Seen,
    ) -> Vec<Key> {
        columns.dots.dispatch(Rank {
            columns,
            points,
            rows,
            count,
            seen,
        })
    }

    fn scan(block: &Block<Self>, rows: &[u32]) -> Result<()> {
        block.job.arch.dispatch(Scan(block, rows))
    }

    fn scan_first(block: &Block<Self>, rows: &[u32]) -> Result<()> {
        block.job.arch.dispatch(ScanFirst(block, rows))
    }
}

struct Mean<'a>(Points<'a, Word>, &'a [u32]);

impl WithDot for Mean<'_> {
    type Output = Vec<Word>;

    #[inline(always)]
    fn with_dot<D: Dot>(self, _: D) -> Vec<Word> {
        let Self(points, ids) = self;
        let mut sums = vec![0f32; 4 * (points.dim - 1)];
        for (at, &id) in ids.iter().enumerate() {
            points.prefetch(*ids.get(at + 4).unwrap_or(&id));
            for (sum, &byte) in sums.iter_mut().zip(Word::read(points.row(id)).0) {
                *sum += f32::from(byte);
            }
        }
        let share = 1.0 / ids.len().max(1) as f32;
        let mut mean = vec![Word::zeroed(); points.dim];
        for (byte, sum) in cast_slice_mut(&mut mean).iter_mut().zip(sums) {
            *byte = to_byte(sum * share);
        }
        Word::write_norm(&mut mean);
        mean
    }
}

/// The nearest byte, saturating.
#[inline(always)]
pub fn to_byte(value: f32) -> i8 {
    nearest_byte(value.clamp(-128.0, 127.0))
}
