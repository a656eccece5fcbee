//! The softmax of each row, in one pass while the row is in cache.

use std::f64::consts::LOG2_E;

use crate::simd::{Arch, vectorized};
use crate::{Result, ensure};

/// The partial results of a row's maximum or sum, which make it a vector's work.
const LANES: usize = 8;
/// The rows whose exponentials are taken together.
const BLOCK: usize = 32;

/// Writes to `out` the softmax of each row of `logits` times its one of `factors`.
pub fn softmax(logits: &[f32], factors: &[f32], out: &mut [f64], arch: Arch) -> Result<()> {
    let width = logits.len().checked_div(factors.len()).unwrap_or(0).max(1);
    ensure!(
        width * factors.len() == logits.len() && logits.len() == out.len(),
        "each row of logits needs a factor"
    );
    let blocks = logits.chunks(BLOCK * width).zip(factors.chunks(BLOCK));
    for ((logits, factors), out) in blocks.zip(out.chunks_mut(BLOCK * width)) {
        vectorized(
            arch,
            #[inline(always)]
            || {
                let rows = logits.chunks_exact(width).zip(out.chunks_exact_mut(width));
                for ((logits, out), &factor) in rows.zip(factors) {
                    let pairs = out.iter_mut().zip(logits);
                    pairs.for_each(|(out, &logit)| *out = f64::from(logit) * f64::from(factor));
                }
                for row in out.chunks_exact_mut(width) {
                    let largest = reduce(row, f64::MIN, |a, b| if b > a { b } else { a });
                    row.iter_mut().for_each(|value| *value -= largest);
                }
                out.iter_mut().for_each(|value| *value = exp(*value));
                for row in out.chunks_exact_mut(width) {
                    let factor = 1.0 / reduce(row, 0.0, |a, b| a + b);
                    row.iter_mut().for_each(|value| *value *= factor);
                }
            },
        );
    }
    Ok(())
}

#[inline(always)]
fn reduce(row: &[f64], start: f64, join: impl Fn(f64, f64) -> f64) -> f64 {
    let (chunks, rest) = row.as_chunks::<LANES>();
    let of_rest = rest.iter().copied().fold(start, &join);
    if chunks.is_empty() {
        return of_rest;
    }
    let mut parts = [start; LANES];
    for chunk in chunks {
        parts = std::array::from_fn(|lane| join(parts[lane], chunk[lane]));
    }
    parts.into_iter().fold(of_rest, join)
}

/// eˣ for x ≤ 0, within a part in 10¹², and 0 below e⁻⁷⁰⁸. `f64::exp` is a call for each value.
///
/// It is 2ⁿ eʳ, with n the nearest integer to x / ln 2, and a Taylor series for eʳ.
#[inline(always)]
fn exp(x: f64) -> f64 {
    /// A sum with this has the nearest integer, plus the bias of an exponent, in its last bits.
    const ROUNDER: f64 = ((3u64 << 51) + 1023) as f64;
    const SERIES: [f64; 11] = {
        let (mut terms, mut power) = ([1.0; 11], 1);
        while power < terms.len() {
            terms[power] = terms[power - 1] / power as f64;
            power += 1;
        }
        terms
    };
    let rounded = x * LOG2_E + ROUNDER;
    let r = x - (rounded - ROUNDER) * std::f64::consts::LN_2;
    let series = (SERIES[..10].iter().rev()).fold(SERIES[10], |sum, term| sum * r + term);
    let value = series * f64::from_bits(rounded.to_bits() << 52);
    if x < -708.0 { 0.0 } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_the_librarys() {
        for x in (0..70_000).map(|step| f64::from(step) * -0.0101) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-12, "{x}");
        }
        assert_eq!(
            (exp(0.0), exp(-1e30), exp(f64::NEG_INFINITY)),
            (1.0, 0.0, 0.0)
        );
    }

    #[test]
    fn rows_of_any_width_get_their_softmax() {
        let mut rng = fastrand::Rng::with_seed(0);
        for (width, &(_, arch)) in (1..40).zip(crate::simd::available().iter().cycle()) {
            let logits: Vec<f32> = (0..70 * width).map(|_| 20.0 * rng.f32()).collect();
            let factors: Vec<f32> = (0..70).map(|_| 3.0 * rng.f32()).collect();
            let mut out = vec![0.0; logits.len()];
            softmax(&logits, &factors, &mut out, arch).unwrap();
            for (at, found) in out.iter().enumerate() {
                let row = at / width;
                let odds = |&logit: &f32| (f64::from(logit) * f64::from(factors[row])).exp();
                let total: f64 = logits[row * width..][..width].iter().map(odds).sum();
                assert!((found - odds(&logits[at]) / total).abs() < 1e-11);
            }
        }
    }
}
