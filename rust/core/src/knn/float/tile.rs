//! The matrix product on floats: a strip of rows against panels of packed columns.
//!
//! A tile gives `|x|²/2 + |y|²/2 - x · y` in `f32`, around a centre near its columns. That form
//! cancels, so the half norms are shrunk by the worst rounding error. The result is a lower bound
//! on the score, and it only picks the pairs that are worth scoring directly.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};

use crate::knn::job::{ROWS, VECTORS};
use crate::knn::points::{Coordinate, Line, Points, Score};
use crate::memory::CACHE_LINE;

pub type Tile<S> = [[<S as Simd>::f32s; VECTORS]; ROWS];

/// The number of columns in a panel.
pub const fn width<S: Simd>() -> usize {
    VECTORS * S::F32_LANES
}

/// Points laid out for tiles, on one instruction set.
pub struct Columns<T> {
    pub arch: Arch,
    pub score: Score,
    pub len: usize,
    centre: Vec<T>,
    /// For each panel, the negated half norms and then each dimension. Padding is infinitely far.
    panels: Vec<Line>,
}

impl<T: Coordinate> Columns<T> {
    pub fn pack(arch: Arch, score: Score, points: Points<T>, ids: &[u32]) -> Self {
        /// So many rows place the centre well enough.
        const CENTRE_ROWS: usize = 8;
        let centre = points.mean(match score {
            Score::HalfSquaredDistance => &ids[..ids.len().min(CENTRE_ROWS)],
            Score::NegatedProduct => &[],
        });
        let mut columns = Self {
            arch,
            score,
            len: ids.len(),
            centre,
            panels: Vec::new(),
        };
        columns.panels = arch.dispatch(Pack(&columns, points, ids));
        columns
    }

    /// Writes a point as tiles read it, and returns its shrunken half norm.
    #[inline(always)]
    fn shift<S: Simd>(&self, simd: S, point: &[T], out: &mut [f32]) -> f32 {
        let (dim, lanes) = (out.len(), S::F32_LANES);
        let (point, centre) = (&point[..dim], &self.centre[..dim]);
        if dim < lanes {
            subtract(point, centre, out);
        } else {
            // Whole vectors only, the last overlapping: a ragged end costs more than the rest.
            let mut next = 0;
            while next < dim {
                let start = next.min(dim - lanes);
                let mut vector = [simd.splat_f32s(0.0)];
                subtract(
                    &point[start..][..lanes],
                    &centre[start..][..lanes],
                    cast_slice_mut(&mut vector),
                );
                out[start..][..lanes].copy_from_slice(cast_slice(&vector));
                next += lanes;
            }
        }
        let half_norm = 0.5 * T::sum::<S, true>(simd, point, centre).to_f32();
        let error = 3.0 * f32::EPSILON * (out.len() + 8) as f32;
        match self.score {
            Score::HalfSquaredDistance => half_norm * (1.0 - error),
            Score::NegatedProduct => half_norm * -error,
        }
    }

    #[inline(always)]
    pub fn panel<S: Simd>(&self, index: usize) -> &[[S::f32s; VECTORS]] {
        let steps = self.centre.len() + 1;
        let values: &[f32] = cast_slice(&self.panels);
        cast_slice(&values[index * steps * width::<S>()..][..steps * width::<S>()])
    }
}

#[inline(always)]
fn subtract<T: Coordinate>(point: &[T], centre: &[T], out: &mut [f32]) {
    for ((out, &value), &centre) in out.iter_mut().zip(point).zip(centre) {
        *out = (value - centre).to_f32();
    }
}

struct Pack<'a, T>(&'a Columns<T>, Points<'a, T>, &'a [u32]);

impl<T: Coordinate> WithSimd for Pack<'_, T> {
    type Output = Vec<Line>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Line> {
        let Self(columns, points, ids) = self;
        let (width, steps) = (width::<S>(), points.dim + 1);
        let bytes = ids.len().next_multiple_of(width) * steps * size_of::<f32>();
        let mut lines = vec![Line::zeroed(); bytes.div_ceil(CACHE_LINE)];
        let panels = cast_slice_mut::<_, f32>(&mut lines).chunks_exact_mut(width * steps);
        let mut shifted = vec![0.0; points.dim];
        for (first, panel) in (0..ids.len()).step_by(width).zip(panels) {
            let (half_norms, values) = panel.split_at_mut(width);
            half_norms.fill(f32::NEG_INFINITY);
            for (lane, &id) in ids[first..].iter().take(width).enumerate() {
                points.prefetch(*ids.get(first + lane + 4).unwrap_or(&id));
                half_norms[lane] = -columns.shift(simd, points.row(id), &mut shifted);
                for (step, &value) in values.chunks_exact_mut(width).zip(&shifted) {
                    step[lane] = value;
                }
            }
        }
        lines
    }
}

/// Up to [`ROWS`] points, around the centre of some columns.
pub struct Strip {
    values: Vec<f32>,
    /// Infinite for the rows that are not in use.
    pub half_norms: [f32; ROWS],
}

impl Strip {
    pub fn new(dim: usize) -> Self {
        Self {
            values: vec![0.0; ROWS * dim],
            half_norms: [f32::INFINITY; ROWS],
        }
    }

    #[inline(always)]
    pub fn load<S: Simd, T: Coordinate>(
        &mut self,
        simd: S,
        columns: &Columns<T>,
        points: Points<T>,
        ids: &[u32],
    ) {
        self.half_norms = [f32::INFINITY; ROWS];
        for (row, &id) in ids.iter().enumerate() {
            let out = &mut self.values[row * points.dim..][..points.dim];
            self.half_norms[row] = columns.shift(simd, points.row(id), out);
        }
    }

    /// `x · y - |y|²/2` for each row x and each column y of a panel: larger is nearer.
    #[inline(always)]
    pub fn times<S: Simd>(&self, simd: S, panel: &[[S::f32s; VECTORS]]) -> Tile<S> {
        let mut sums = [panel[0]; ROWS];
        let steps = &panel[1..];
        let dim = steps.len();
        assert_eq!(self.values.len(), ROWS * dim);
        for (step, columns) in steps.iter().enumerate() {
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: `row < ROWS` and `step < dim`, and the length was just checked.
                let value = unsafe { *self.values.get_unchecked(row * dim + step) };
                let value = simd.splat_f32s(value);
                for (sum, &column) in sums.iter_mut().zip(columns) {
                    *sum = simd.mul_add_e_f32s(value, column, *sum);
                }
            }
        }
        sums
    }
}
