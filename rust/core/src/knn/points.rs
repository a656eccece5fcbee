//! Rows of numbers, and the score of one pair of them.

use std::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};
use pulp::Simd;

use crate::memory::{CACHE_LINE, prefetch, prefetch_bytes};

const MAX_LANES: usize = 16;

/// The unit of an aligned allocation.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line([u8; CACHE_LINE]);

/// What a search minimises.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Score {
    /// `|x - y|² / 2`
    HalfSquaredDistance,
    /// `-x · y`
    NegatedProduct,
}

/// `f32` or `f64`.
pub trait Coordinate:
    Pod
    + Send
    + Sync
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
{
    fn from_f64(value: f64) -> Self;
    fn to_f32(self) -> f32;
    /// `Σ (a - b)²` if `DIFFERENCE`, or else `Σ a b`. Swapping `a` and `b` changes no bit.
    fn sum<S: Simd, const DIFFERENCE: bool>(simd: S, a: &[Self], b: &[Self]) -> Self;
}

macro_rules! impl_coordinate {
    ($real:ty, $split:ident, $lanes:ident, $sub:ident, $mul:ident, $mul_add:ident, $reduce:ident) => {
        impl Coordinate for $real {
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as $real
            }

            #[inline(always)]
            fn to_f32(self) -> f32 {
                self as f32
            }

            #[inline(always)]
            fn sum<S: Simd, const DIFFERENCE: bool>(simd: S, a: &[Self], b: &[Self]) -> Self {
                let (len, lanes, b) = (a.len(), S::$lanes, &b[..a.len()]);
                if len < lanes {
                    let terms = a.iter().zip(b);
                    return match DIFFERENCE {
                        true => terms.map(|(a, b)| (a - b) * (a - b)).sum(),
                        false => terms.map(|(a, b)| a * b).sum(),
                    };
                }
                // The odd values come first, from a last vector that overlaps the one before it.
                let keep = const { &[[0.0; MAX_LANES], [1.0; MAX_LANES]] }.as_flattened();
                let keep = S::$split(&keep[MAX_LANES - lanes + len % lanes..]).0[0];
                let x = S::$split(&a[len - lanes..]).0[0];
                let y = S::$split(&b[len - lanes..]).0[0];
                let gap = simd.$sub(x, y);
                let (x, y) = if DIFFERENCE { (gap, gap) } else { (x, y) };
                let mut sums = simd.$mul(simd.$mul(x, y), keep);
                for (&x, &y) in S::$split(a).0.iter().zip(S::$split(b).0) {
                    let gap = simd.$sub(x, y);
                    let (x, y) = if DIFFERENCE { (gap, gap) } else { (x, y) };
                    sums = simd.$mul_add(x, y, sums);
                }
                simd.$reduce(sums)
            }
        }
    };
}
impl_coordinate!(
    f32,
    as_simd_f32s,
    F32_LANES,
    sub_f32s,
    mul_f32s,
    mul_add_e_f32s,
    reduce_sum_f32s
);
impl_coordinate!(
    f64,
    as_simd_f64s,
    F64_LANES,
    sub_f64s,
    mul_f64s,
    mul_add_e_f64s,
    reduce_sum_f64s
);

impl Score {
    /// The score from the coordinates themselves, so that nothing cancels. Lists hold only these.
    #[inline(always)]
    pub fn of<S: Simd, T: Coordinate>(self, simd: S, a: &[T], b: &[T]) -> f32 {
        match self {
            Self::HalfSquaredDistance => 0.5 * T::sum::<S, true>(simd, a, b).to_f32(),
            // Unlike a negation, this never gives -0, which would sort apart from 0.
            Self::NegatedProduct => 0.0 - T::sum::<S, false>(simd, a, b).to_f32(),
        }
    }
}

/// A borrowed matrix in C order, with a point in each row.
#[derive(Clone, Copy)]
pub struct Points<'a, T> {
    pub data: &'a [T],
    pub dim: usize,
}

impl<'a, T: Copy> Points<'a, T> {
    pub(super) fn len(self) -> usize {
        self.data.len() / self.dim
    }

    pub(super) fn ids(self) -> Vec<u32> {
        (0..self.len() as u32).collect()
    }

    #[inline(always)]
    pub(super) fn row(self, id: u32) -> &'a [T] {
        &self.data[id as usize * self.dim..][..self.dim]
    }

    /// Asks for the start of a row; the processor follows a long one by itself.
    #[inline(always)]
    pub(super) fn prefetch(self, id: u32) {
        let start = self.data.as_ptr().wrapping_add(id as usize * self.dim);
        let bytes = (self.dim * size_of::<T>()).min(24 * CACHE_LINE);
        prefetch_bytes(start, bytes);
        prefetch(start.wrapping_byte_add(bytes - 1));
    }
}

impl<T: Coordinate> Points<'_, T> {
    /// The mean of some rows, or zeros for none.
    pub(super) fn mean(self, ids: &[u32]) -> Vec<T> {
        let mut sums = vec![0.0; self.dim];
        for (at, &id) in ids.iter().enumerate() {
            self.prefetch(*ids.get(at + 4).unwrap_or(&id));
            for (sum, &value) in sums.iter_mut().zip(self.row(id)) {
                *sum += value.into();
            }
        }
        let count = ids.len().max(1) as f64;
        sums.iter().map(|sum| T::from_f64(sum / count)).collect()
    }
}
