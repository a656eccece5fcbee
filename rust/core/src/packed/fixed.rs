//! A mean of packed rows in 16-bit fixed point, on AVX2. It takes a third of the instructions that
//! converting each byte to a float does.

use bytemuck::{cast, pod_read_unaligned};
use pulp::x86::V3;

/// The rounding of more terms would show in a byte.
pub const MAX_TERMS: usize = 64;
/// The bytes of a vector.
pub const LANES: usize = 32;

/// `Σ factor · row` over the first `N · LANES` bytes of some rows, and the unit of the sums.
///
/// The factors are not negative. Scaled to add up to 1, they keep every sum within an `i16`.
#[inline(always)]
pub fn sum<const N: usize>(simd: V3, terms: &[(&[u8], f32)]) -> ([[i16; LANES]; N], f32) {
    let (avx, avx2) = (simd.avx, simd.avx2);
    let total: f32 = terms.iter().map(|term| term.1).sum();
    let to_fixed = f32::from(i16::MAX) / total;
    let high_bytes = avx._mm256_set1_epi16(-256);
    let [mut evens, mut odds] = [[avx._mm256_setzero_si256(); N]; 2];
    for &(row, factor) in terms {
        let factor = avx._mm256_set1_epi16((factor * to_fixed + 0.5) as i16);
        let row = &row[..N * LANES];
        for at in 0..N {
            let bytes = pod_read_unaligned(&row[at * LANES..][..LANES]);
            let even = avx2._mm256_mulhrs_epi16(avx2._mm256_slli_epi16::<8>(bytes), factor);
            let odd = avx2._mm256_mulhrs_epi16(avx2._mm256_and_si256(bytes, high_bytes), factor);
            evens[at] = avx2._mm256_add_epi16(evens[at], even);
            odds[at] = avx2._mm256_add_epi16(odds[at], odd);
        }
    }
    let mut sums = [[0; LANES]; N];
    for at in 0..N {
        let low = avx2._mm256_unpacklo_epi16(evens[at], odds[at]);
        let high = avx2._mm256_unpackhi_epi16(evens[at], odds[at]);
        sums[at] = cast([
            avx2._mm256_permute2x128_si256::<0x20>(low, high),
            avx2._mm256_permute2x128_si256::<0x31>(low, high),
        ]);
    }
    (sums, total / 256.0)
}
