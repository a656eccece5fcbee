//! From counts to positive pointwise mutual information.

mod screen;
mod top_k;

pub use top_k::symmetrize;

use self::screen::{GROUP, SCREEN, Screen};
use self::top_k::Strongest;
use crate::bits::for_each_match;
use crate::csr::SortedCsr;
use crate::rows::{Accumulator, Entries, Sparse, Writer};
use crate::simd::{Arch, vectorized};
use crate::{Control, Result, ensure};

#[derive(Clone, Copy)]
pub struct Options {
    /// The exponent α on the context word's marginal; 1 for none.
    pub smoothing: f64,
    /// The k whose logarithm is subtracted; 1 for none.
    pub shift: f64,
    /// Whether to divide by -ln p(a, b).
    pub normalized: bool,
    /// Smaller counts get no edge.
    pub min_pair_count: f64,
    pub top_k: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            smoothing: 1.0,
            shift: 1.0,
            normalized: false,
            min_pair_count: 0.0,
            top_k: None,
        }
    }
}

/// Turns one row of counts into weights. The arithmetic treats the two words alike and uses no
/// fused or platform-specific operation, so a weight has the same bits from either end.
pub struct Weigher {
    arch: Arch,
    options: Options,
    marginals: Vec<f64>,
    /// The least of each group. Words are in order of their counts, so it is near the others.
    least_marginals: Vec<f64>,
    /// Each marginal to the power α; empty without smoothing.
    smoothed: Vec<f64>,
    total: f64,
    numerator: f64,
}

/// The entries that are weighed together.
const TILE: usize = 256;

impl Weigher {
    /// For the weight ln(count · total / (marginal a · marginal b)).
    pub fn new(marginals: Vec<f64>, total: f64, options: Options, arch: Arch) -> Self {
        let (smoothed, sum) = if options.smoothing == 1.0 {
            (Vec::new(), total)
        } else {
            let powers: Vec<f64> = marginals
                .iter()
                .map(|m| m.powf(options.smoothing))
                .collect();
            let sum = powers.iter().sum();
            (powers, sum)
        };
        let least = |group: &[f64]| group.iter().copied().fold(f64::INFINITY, f64::min);
        Self {
            arch,
            options,
            least_marginals: marginals.chunks(GROUP).map(least).collect(),
            marginals,
            smoothed,
            total,
            numerator: sum / options.shift,
        }
    }

    pub fn from_row_sums(row_sums: Vec<f64>, options: Options, arch: Arch) -> Self {
        let total = row_sums.iter().sum();
        Self::new(row_sums, total, options, arch)
    }

    /// Appends the positive weights of `row`, cut to its `top_k` strongest.
    pub fn weigh(&self, row: usize, columns: &[u32], counts: &[f64], out: &mut Entries<f32>) {
        let mut strongest = self.strongest(columns.len());
        vectorized(
            self.arch,
            #[inline(always)]
            || self.keep(row, (columns, counts), &mut strongest, out),
        );
        if let Some(strongest) = strongest {
            strongest.finish(out);
        }
    }

    /// [`Self::weigh`] for an accumulator whose cells count in `unit`s. It is left empty.
    ///
    /// Of a dense row, only the cells that could be kept are listed and weighed.
    pub fn drain(
        &self,
        row: usize,
        accumulator: &mut Accumulator,
        unit: f64,
        out: &mut Entries<f32>,
    ) {
        let Some(cells) = accumulator.take_dense() else {
            let (columns, counts) = accumulator.drain(unit);
            return self.weigh(row, columns, counts, out);
        };
        let mut strongest = self.strongest(cells.len());
        vectorized(
            self.arch,
            #[inline(always)]
            || {
                let mut listed = Screen::new(unit);
                let n_screens = cells.len().div_ceil(SCREEN);
                for step in 0..n_screens {
                    // Rare words come last and weigh most, so starting there raises the floor soonest.
                    let (screen, floor) = match &strongest {
                        Some(strongest) => (n_screens - 1 - step, strongest.floor()),
                        None => (step, 0.0),
                    };
                    let span = screen * SCREEN..cells.len().min((screen + 1) * SCREEN);
                    let factor = self.least_count(row, floor) / unit;
                    let least =
                        |at: usize| ((factor * self.least_marginals[at / GROUP]) as i64).max(1);
                    let entries = listed.take(self.arch, &mut cells[span], screen * SCREEN, least);
                    self.keep(row, entries, &mut strongest, out);
                }
            },
        );
        if let Some(strongest) = strongest {
            strongest.finish(out);
        }
    }

    fn strongest(&self, n_entries: usize) -> Option<Strongest> {
        let top_k = self.options.top_k.filter(|&k| k < n_entries);
        top_k.map(Strongest::new)
    }

    /// A count below this times its column's marginal surely weighs less than `floor`.
    fn least_count(&self, row: usize, floor: f32) -> f64 {
        if !self.smoothed.is_empty() {
            return 0.0;
        }
        let ratio = match self.options.normalized {
            true => 1.0,
            false => f64::from(floor).exp(),
        };
        // The margin covers the rounding of a weight to `f32`.
        0.9999 * ratio * self.marginals[row] / self.numerator
    }

    /// Weighs some entries of a row, and offers them to `strongest` or else appends them to `out`.
    #[inline(always)]
    fn keep(
        &self,
        row: usize,
        (columns, counts): (&[u32], &[f64]),
        strongest: &mut Option<Strongest>,
        out: &mut Entries<f32>,
    ) {
        for (columns, counts) in columns.chunks(TILE).zip(counts.chunks(TILE)) {
            let weights = &mut [0.0; TILE][..columns.len()];
            self.weigh_tile(row, columns, counts, weights);
            if let Some(strongest) = strongest {
                let floor = strongest.floor();
                let reaches = |weight| (weight > 0.0) & (weight >= floor);
                for_each_match(weights, reaches, |i, w| strongest.offer(columns[i], w));
            } else if weights
                .iter()
                .fold(true, |all, &weight| all & (weight > 0.0))
            {
                out.indices.extend_from_slice(columns);
                out.values.extend_from_slice(weights);
            } else {
                let (mut kept, mut len) = ([0; TILE], 0);
                for i in 0..columns.len() {
                    let weight = weights[i];
                    (kept[len], weights[len]) = (columns[i], weight);
                    len += usize::from(weight > 0.0);
                }
                out.indices.extend_from_slice(&kept[..len]);
                out.values.extend_from_slice(&weights[..len]);
            }
        }
    }

    #[inline(always)]
    fn weigh_tile(&self, row: usize, columns: &[u32], counts: &[f64], weights: &mut [f32]) {
        let mut values = [0.0; TILE];
        let (own, values) = (self.marginals[row], &mut values[..columns.len()]);
        // Another thread may have changed a column since it was checked.
        let at = |column: u32| (column as usize).min(self.marginals.len() - 1);
        if self.smoothed.is_empty() {
            for (expected, &column) in values.iter_mut().zip(columns) {
                *expected = own * self.marginals[at(column)];
            }
        } else {
            // The smaller denominator gives the larger of the two directions.
            for (expected, &column) in values.iter_mut().zip(columns) {
                let forward = own * self.smoothed[at(column)];
                *expected = forward.min(self.marginals[at(column)] * self.smoothed[row]);
            }
        }
        for (value, &count) in values.iter_mut().zip(counts) {
            *value = ln(count * self.numerator / *value);
        }
        if self.options.normalized {
            for (value, &count) in values.iter_mut().zip(counts) {
                *value = if count < self.total {
                    *value / ln(self.total / count)
                } else {
                    0.0
                };
            }
        }
        // Fixed point rounds each 1/d, and three thirds must still reach a threshold of one.
        let least = self.options.min_pair_count;
        let least = least - (least * 2e-6).min(0.25);
        for ((weight, &value), &count) in weights.iter_mut().zip(&*values).zip(counts) {
            *weight = if count >= least { value as f32 } else { 0.0 };
        }
    }

    /// Weighs stored counts: the rows from `first_row` on of a square matrix with sorted columns.
    /// With `top_k`, the result of all rows still needs [`symmetrize`].
    pub fn weigh_rows(
        &self,
        counts: &SortedCsr<'_, f64>,
        first_row: usize,
        control: &Control,
    ) -> Result<Sparse<f32>> {
        let n_rows = counts.n_rows();
        ensure!(
            counts.n_cols() == self.marginals.len() && first_row + n_rows <= counts.n_cols(),
            "the counts and their row sums differ in shape"
        );
        control.begin("Weighting pairs", n_rows as u64);
        let most = |row| counts.row(row).0.len();
        let capacity = (0..n_rows)
            .map(|row| most(row).min(self.options.top_k.unwrap_or(usize::MAX)))
            .sum();
        let mut writer = Writer::new(capacity, usize::MAX)?;
        let mut workers = vec![(); rayon::current_num_threads()];
        writer.append(n_rows, &most, &mut workers, &|(), row, out| {
            let (columns, counts) = counts.row(row);
            self.weigh(first_row + row, columns, counts, out);
            control.advance(1)
        })?;
        Ok(writer.finish())
    }
}

/// The natural logarithm of a positive number, within 1e-10 of its value. Unlike libm's, it
/// vectorises. With x = 2^e · m and s = (m - 1)/(m + 1), ln x = e ln 2 + 2(s + s³/3 + s⁵/5 + ...).
#[inline(always)]
fn ln(x: f64) -> f64 {
    const LOW: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    let exponent = x.to_bits().wrapping_sub(LOW) as i64 >> 52;
    let m = f64::from_bits(x.to_bits().wrapping_sub((exponent << 52) as u64));
    let s = (m - 1.0) / (m + 1.0);
    let t = s * s;
    let series =
        1.0 + t * (1. / 3. + t * (1. / 5. + t * (1. / 7. + t * (1. / 9. + t * (1. / 11.)))));
    f64::from(exponent as i32) * std::f64::consts::LN_2 + 2.0 * s * series
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn ln_matches_the_standard_one(power in -60.0..60.0f64, near in -1e-6..1e-6f64) {
            for x in [power.exp(), 1.0 + near, 1.0] {
                prop_assert!((super::ln(x) - x.ln()).abs() <= 1e-10 * x.ln().abs());
            }
        }
    }
}
