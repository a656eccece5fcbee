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

/// Gives each document's vector unit length. Returns 1 for each that has a length, and else 0.
#[inline(always)]
pub fn normalize(vectors: &mut [Lanes]) -> Lanes {
    let mut squares = [0.0; TILE];
    for values in &*vectors {
        (0..TILE).for_each(|lane| squares[lane] += values.0[lane] * values.0[lane]);
    }
    let factors = squares.map(super::inverse_length);
    for values in vectors {
        (0..TILE).for_each(|lane| values.0[lane] *= factors[lane]);
    }
    Lanes(factors.map(|factor| f32::from(factor > 0.0)))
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
            S::as_mut_simd_f32s(&mut dots[row].0)
                .0
                .as_chunks_mut::<2>()
                .0[pair] = sums[row];
        }
    }
}
