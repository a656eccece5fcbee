//! The matrix product on bytes: a strip of rows against panels of packed columns.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::Simd;

use super::Word;
use super::dot::{Dot, Dots, Floats, Ints, Lane, WithDot};
use crate::knn::job::{ROWS, VECTORS};
use crate::knn::points::{Line, Points, Score};
use crate::memory::CACHE_LINE;

/// The lines of a panel that come before its steps.
const HEAD: usize = 2;

pub type Tile<D> = [[Floats<D>; VECTORS]; ROWS];

/// The number of columns in a panel.
pub const fn width<D: Dot>() -> usize {
    VECTORS * D::Simd::U32_LANES
}

/// The lanes that a row of `words` words takes.
pub const fn steps<D: Dot>(words: usize) -> usize {
    (words - 1) * D::LANE.per_word()
}

/// Writes bytes as a multiplication takes them.
#[inline(always)]
pub fn fill_lanes<D: Dot>(bytes: &[i8], offset: u8, lanes: &mut [u32]) {
    if D::LANE == Lane::Wide {
        for (half, &byte) in cast_slice_mut(lanes).iter_mut().zip(bytes) {
            *half = i16::from(byte);
        }
    } else {
        for (place, &byte) in cast_slice_mut(lanes).iter_mut().zip(bytes) {
            *place = offset.wrapping_add_signed(byte);
        }
    }
}

/// Points laid out for tiles, on one instruction set.
pub struct Columns {
    pub dots: Dots,
    pub len: usize,
    score: Score,
    steps: usize,
    /// For each panel, the columns' own terms of twice the score, the values that their sums start
    /// from, and then each step's lanes.
    panels: Vec<Line>,
}

impl Columns {
    pub fn pack(dots: Dots, score: Score, points: Points<Word>, ids: &[u32]) -> Self {
        dots.dispatch(Pack(dots, score, points, ids))
    }

    #[inline(always)]
    pub fn panel<D: Dot>(&self, index: usize) -> &[[Ints<D>; VECTORS]] {
        let len = (self.steps + HEAD) * width::<D>();
        cast_slice(&cast_slice::<Line, u32>(&self.panels)[index * len..][..len])
    }
}

/// A point's own term in twice the score.
#[inline(always)]
pub fn own_term(score: Score, squared_norm: u32) -> u32 {
    match score {
        Score::HalfSquaredDistance => squared_norm,
        Score::NegatedProduct => 0,
    }
}

struct Pack<'a>(Dots, Score, Points<'a, Word>, &'a [u32]);

impl WithDot for Pack<'_> {
    type Output = Columns;

    #[inline(always)]
    fn with_dot<D: Dot>(self, dot: D) -> Columns {
        let Self(dots, score, points, ids) = self;
        let (simd, width, steps) = (dot.simd(), width::<D>(), steps::<D>(points.dim));
        let bytes = ids.len().next_multiple_of(width) * (steps + HEAD) * size_of::<u32>();
        let mut panels = vec![Line::zeroed(); bytes.div_ceil(CACHE_LINE)];
        let each = cast_slice_mut::<_, u32>(&mut panels).chunks_exact_mut(width * (steps + HEAD));
        let mut lanes = vec![0; width * steps];
        for (first, panel) in (0..ids.len()).step_by(width).zip(each) {
            let (head, values) = panel.split_at_mut(HEAD * width);
            let (terms, starts) = head.split_at_mut(width);
            for (column, &id) in ids[first..].iter().take(width).enumerate() {
                points.prefetch(*ids.get(first + column + 8).unwrap_or(&id));
                let (bytes, squared_norm) = Word::read(points.row(id));
                terms[column] = own_term(score, squared_norm);
                fill_lanes::<D>(bytes, 0, &mut lanes[column * steps..][..steps]);
            }
            transpose(&lanes, width, values);
            if D::LANE.offset() > 0 {
                // The rows' offset adds its own product with a column, which this takes out.
                let offset = simd.splat_u32s(u32::from_ne_bytes([D::LANE.offset(); 4]));
                let mut sums = [simd.splat_u32s(0); VECTORS];
                for step in cast_slice::<_, [Ints<D>; VECTORS]>(values) {
                    for (sum, &columns) in sums.iter_mut().zip(step) {
                        *sum = dot.add_dots(*sum, offset, columns);
                    }
                }
                for (start, sum) in cast_slice_mut::<_, Ints<D>>(starts).iter_mut().zip(sums) {
                    *start = dot.subtract(*start, sum);
                }
            }
        }
        Columns {
            dots,
            len: ids.len(),
            score,
            steps,
            panels,
        }
    }
}

/// Deals the lanes of `width` points to their steps.
#[inline(always)]
fn transpose(points: &[u32], width: usize, steps: &mut [u32]) {
    let len = points.len() / width;
    let squared = if width < 4 { 0 } else { len / 4 * 4 };
    for column in (0..width / 4).map(|at| 4 * at) {
        let rows = [0, 1, 2, 3].map(|at| points[(column + at) * len..][..len].as_chunks::<4>().0);
        for (at, block) in steps.chunks_exact_mut(4 * width).take(len / 4).enumerate() {
            let square = [rows[0][at], rows[1][at], rows[2][at], rows[3][at]];
            let [a, b, c, d] = transposed(square);
            let mut put = |step: usize, lanes: [u32; 4]| {
                block[step * width + column..][..4].copy_from_slice(&lanes);
            };
            put(0, a);
            put(1, b);
            put(2, c);
            put(3, d);
        }
    }
    for step in squared..len {
        for column in 0..width {
            steps[step * width + column] = points[column * len + step];
        }
    }
}

/// On x86-64 the plain form compiles to scatters, which are slower than a scalar loop.
#[inline(always)]
fn transposed(square: [[u32; 4]; 4]) -> [[u32; 4]; 4] {
    #[cfg(target_arch = "x86_64")]
    {
        let [mut a, mut b, mut c, mut d] = bytemuck::cast(square);
        // SAFETY: every x86-64 processor has SSE.
        unsafe { std::arch::x86_64::_MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d) };
        bytemuck::cast([a, b, c, d])
    }
    #[cfg(not(target_arch = "x86_64"))]
    [0, 1, 2, 3].map(|column| square.map(|row| row[column]))
}

/// Up to [`ROWS`] points. The rows that are not in use hold earlier ones.
pub struct Strip {
    lanes: Vec<u32>,
    terms: [u32; ROWS],
    score: Score,
}

impl Strip {
    pub fn new(columns: &Columns) -> Self {
        Self {
            lanes: vec![0; ROWS * columns.steps],
            terms: [0; ROWS],
            score: columns.score,
        }
    }

    #[inline(always)]
    pub fn load<D: Dot>(&mut self, points: Points<Word>, ids: &[u32]) {
        let rows = self.lanes.chunks_exact_mut(steps::<D>(points.dim));
        for ((lanes, term), &id) in rows.zip(&mut self.terms).zip(ids) {
            let (bytes, squared_norm) = Word::read(points.row(id));
            fill_lanes::<D>(bytes, D::LANE.offset(), lanes);
            *term = own_term(self.score, squared_norm);
        }
    }

    /// The score of each row with each column of a panel.
    #[inline(always)]
    pub fn times<D: Dot>(&self, dot: D, panel: &[[Ints<D>; VECTORS]]) -> Tile<D> {
        let simd = dot.simd();
        let (terms, steps) = (&panel[0], &panel[HEAD..]);
        assert_eq!(self.lanes.len(), ROWS * steps.len());
        let mut sums = [panel[1]; ROWS];
        for (step, columns) in steps.iter().enumerate() {
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: `row < ROWS` and `step < steps.len()`, and the length was just checked.
                let lane = unsafe { *self.lanes.get_unchecked(row * steps.len() + step) };
                let lane = simd.splat_u32s(lane);
                for (sum, &columns) in sums.iter_mut().zip(columns) {
                    *sum = dot.add_dots(*sum, lane, columns);
                }
            }
        }
        let mut tile = [[simd.splat_f32s(0.5); VECTORS]; ROWS];
        for ((scores, sums), &term) in tile.iter_mut().zip(&sums).zip(&self.terms) {
            for ((score, &sum), &terms) in scores.iter_mut().zip(sums).zip(terms) {
                let terms = simd.add_u32s(simd.splat_u32s(term), terms);
                let sum = dot.finish(sum);
                let twice = simd.sub_u32s(terms, simd.add_u32s(sum, sum));
                *score = simd.mul_f32s(*score, dot.to_floats(twice));
            }
        }
        tile
    }
}
