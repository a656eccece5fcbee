//! The vectors of some documents side by side, with a lane of a register for each document.
//!
//! No lane reads another, so a document's results do not depend on those beside it.

use pulp::{Simd, WithSimd};

use crate::simd::Arch;

pub const TILE: usize = 32;
/// The dot products that are summed together. With two vectors for each, they fill 12 registers.
const GROUP: usize = 6;

/// One number of each document.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Lanes(pub [f32; TILE]);

impl Lanes {
    #[inline(always)]
    fn vectors<S: Simd>(&mut self) -> &mut [S::f32s] {
        S::as_mut_simd_f32s(&mut self.0).0
    }
}

/// Sets `columns` from the first values of each of the tile's `rows`.
// Inlined, these loops would be scatters and gathers, which are slower than plain moves.
#[inline(never)]
pub fn transpose(rows: &[f32], columns: &mut [Lanes]) {
    let stride = rows.len() / TILE;
    for (group, rows) in rows.chunks_exact(4 * stride).enumerate().take(TILE / 4) {
        let rows: [&[f32]; 4] = std::array::from_fn(|row| &rows[row * stride..][..columns.len()]);
        for (at, column) in columns.iter_mut().enumerate() {
            column.0.as_chunks_mut().0[group] = rows.map(|row| row[at]);
        }
    }
}

/// Adds each document's `columns` to its one of `rows`.
#[inline(never)]
pub fn add_to_rows(columns: &[Lanes], rows: &mut [f32]) {
    for (lane, row) in (0..TILE).zip(rows.chunks_exact_mut(columns.len())) {
        (row.iter_mut().zip(columns)).for_each(|(value, column)| *value += column.0[lane]);
    }
}

/// Turns each document's `x V` into its vector. Returns 1 for each that has one, and else 0.
#[inline(always)]
pub fn embed(columns: &mut [Lanes], centre: &[f32], scales: &[f32], arch: Arch) -> Lanes {
    arch.dispatch(Embed(columns, centre, scales))
}

// Left to itself, the compiler vectorises these loops across the columns, with gathers.
struct Embed<'a>(&'a mut [Lanes], &'a [f32], &'a [f32]);

impl WithSimd for Embed<'_> {
    type Output = Lanes;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Lanes {
        let Self(columns, centre, scales) = self;
        let mut kept = normalize(simd, columns);
        for ((column, &centre), &scale) in columns.iter_mut().zip(centre).zip(scales) {
            for (value, &mut kept) in column.vectors::<S>().iter_mut().zip(kept.vectors::<S>()) {
                let centred = simd.mul_add_e_f32s(kept, simd.splat_f32s(-centre), *value);
                *value = simd.mul_f32s(centred, simd.splat_f32s(scale));
            }
        }
        normalize(simd, columns)
    }
}

/// Gives each document's vector unit length. Returns 1 for each that has a length, and else 0.
#[inline(always)]
fn normalize<S: Simd>(simd: S, columns: &mut [Lanes]) -> Lanes {
    let mut squares = Lanes::default();
    for column in &mut *columns {
        for (sum, &mut value) in squares.vectors::<S>().iter_mut().zip(column.vectors::<S>()) {
            *sum = simd.mul_add_e_f32s(value, value, *sum);
        }
    }
    let mut factors = Lanes(squares.0.map(super::inverse_length));
    for column in columns {
        for (value, &mut factor) in column.vectors::<S>().iter_mut().zip(factors.vectors::<S>()) {
            *value = simd.mul_f32s(*value, factor);
        }
    }
    Lanes(factors.0.map(|factor| f32::from(factor > 0.0)))
}

/// Each document's largest value.
#[inline(always)]
pub fn largest(columns: &mut [Lanes], arch: Arch) -> Lanes {
    arch.dispatch(Largest(columns))
}

struct Largest<'a>(&'a mut [Lanes]);

impl WithSimd for Largest<'_> {
    type Output = Lanes;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Lanes {
        let mut largest = Lanes([f32::NEG_INFINITY; TILE]);
        for column in self.0 {
            for (most, &mut value) in largest.vectors::<S>().iter_mut().zip(column.vectors::<S>()) {
                *most = simd.max_f32s(*most, value);
            }
        }
        largest
    }
}

/// Writes to `dots` the products of the documents' vectors with each row of `points`.
#[inline(always)]
pub fn dots(vectors: &[Lanes], points: &[f32], dots: &mut Vec<Lanes>, arch: Arch) {
    dots.resize(points.len() / vectors.len(), Lanes::default());
    arch.dispatch(Dots {
        vectors,
        points,
        dots,
    });
}

struct Dots<'a> {
    vectors: &'a [Lanes],
    points: &'a [f32],
    dots: &'a mut [Lanes],
}

impl WithSimd for Dots<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (groups, rest) = self.dots.as_chunks_mut::<GROUP>();
        let (points, last) = (self.points).split_at(groups.len() * GROUP * self.vectors.len());
        for (dots, points) in groups
            .iter_mut()
            .zip(points.chunks(GROUP * self.vectors.len()))
        {
            group(simd, self.vectors, points, dots);
        }
        for (dot, point) in rest.iter_mut().zip(last.chunks(self.vectors.len())) {
            group(simd, self.vectors, point, std::array::from_mut(dot));
        }
    }
}

#[inline(always)]
fn group<S: Simd, const N: usize>(
    simd: S,
    vectors: &[Lanes],
    points: &[f32],
    dots: &mut [Lanes; N],
) {
    let rank = vectors.len();
    let points: [&[f32]; N] = std::array::from_fn(|row| &points[row * rank..][..rank]);
    for pair in 0..TILE / S::F32_LANES / 2 {
        let mut sums = [[simd.splat_f32s(0.0); 2]; N];
        for at in 0..rank {
            let values = S::as_simd_f32s(&vectors[at].0).0.as_chunks::<2>().0[pair];
            for row in 0..N {
                let factor = simd.splat_f32s(points[row][at]);
                for half in 0..2 {
                    sums[row][half] = simd.mul_add_e_f32s(factor, values[half], sums[row][half]);
                }
            }
        }
        for row in 0..N {
            dots[row].vectors::<S>()[2 * pair..][..2].copy_from_slice(&sums[row]);
        }
    }
}
