//! Rows of numbers that start on cache lines, and weighted sums of them.

use pulp::Simd;

use crate::memory::{Scratch, prefetch_item};
use crate::simd::Arch;
use crate::spmm::dispatch::{MAX_VECTORS, PanelJob, Vectors};
use crate::{Result, ensure};

/// The floats in a cache line.
const LINE: usize = 16;

/// A row's number, and its factor in a sum.
pub type Term = (u32, f32);

pub struct Rows {
    values: Scratch,
    n_rows: usize,
    /// The width of a row with its padding, which is a whole number of vectors of any size in use.
    pub stride: usize,
}

impl Rows {
    pub fn stride_for(width: usize) -> usize {
        match width {
            ..LINE => width.next_power_of_two().max(4),
            _ => width.next_multiple_of(LINE),
        }
    }

    pub fn zeros(n_rows: usize, width: usize) -> Result<Self> {
        ensure!(n_rows < u32::MAX as usize, "a table has too many rows");
        let stride = Self::stride_for(width);
        Ok(Self {
            values: Scratch::new(n_rows * stride * size_of::<f32>())?,
            n_rows,
            stride,
        })
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        (self.values.slice(self.n_rows * self.stride)).chunks_exact_mut(self.stride)
    }

    /// Asks for the start of a row. The processor fetches the rest of a wide one as it is read.
    #[inline(always)]
    pub fn prefetch(&self, row: usize) {
        prefetch_item(self.values.view::<f32>(0), row * self.stride);
    }

    /// Adds `factor` times the sum of `terms`, in their order, to the first `stride` of `sum`.
    #[inline(always)]
    pub fn add(&self, terms: &[Term], factor: f32, sum: &mut [f32], arch: Arch) {
        if terms.is_empty() {
            return;
        }
        let vectors = Vectors::new::<f32>(arch, self.stride);
        let values = self.values.view(self.n_rows * self.stride);
        let (stride, width) = (self.stride, MAX_VECTORS * vectors.lanes);
        for (panel, sum) in sum[..stride].chunks_mut(width).enumerate() {
            let values = &values[panel * width..];
            let job = Sum {
                factor,
                values,
                stride,
                terms,
                sum,
            };
            vectors.run(job.sum.len(), job);
        }
    }
}

struct Sum<'a> {
    values: &'a [f32],
    stride: usize,
    terms: &'a [Term],
    factor: f32,
    sum: &'a mut [f32],
}

impl PanelJob for Sum<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, const N: usize>(self, simd: S) {
        let mut sums = [simd.splat_f32s(0.0); N];
        for &(row, factor) in self.terms {
            let row = &self.values[row as usize * self.stride..][..N * S::F32_LANES];
            let factor = simd.splat_f32s(factor);
            for (sum, &values) in sums.iter_mut().zip(S::as_simd_f32s(row).0) {
                *sum = simd.mul_add_e_f32s(factor, values, *sum);
            }
        }
        for (total, sum) in S::as_mut_simd_f32s(self.sum).0.iter_mut().zip(sums) {
            *total = simd.mul_add_e_f32s(simd.splat_f32s(self.factor), sum, *total);
        }
    }
}
