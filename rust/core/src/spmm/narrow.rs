//! Products with so few columns that the work around each row would cost as much as its entries.
//!
//! A row goes by whole groups of entries. The last group runs on into the next row, under a mask,
//! which costs less than a loop of unpredictable length. A load from B runs on too, into lanes that
//! are ignored. Short rows of B share a vector, and so share the load of their weights.

use std::hint::{black_box, cold_path};
use std::ops::Range;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut, pod_read_unaligned};
use pulp::{Arch, Simd};

use super::Real;
use super::dispatch::{PanelJob, Vectors};
use super::panel::Panel;
use super::sweep::STREAM_AHEAD;
use crate::csr::{Csr, Index};
use crate::memory::{CACHE_LINE, prefetch};

const GROUP: usize = 8;
/// The sums in flight, which hide the latency of a multiply-add.
const SUMS: usize = 4;
/// A vector is long enough for this many rows of B, if it can be. More would cost more to fill.
const SHARING: usize = 4;
const MIN_BYTES: usize = 32;
/// Ones and then zeros. A group's mask starts as far before the middle as its entries reach.
static MASKS: [[u8; GROUP * CACHE_LINE]; 2] = [[u8::MAX; _], [0; _]];

/// Whether a B of this width, in vectors of so many lanes, is taken here.
pub fn takes<T>(width: usize, lanes: usize) -> bool {
    width <= (CACHE_LINE / size_of::<T>()).min(SUMS * lanes)
}

/// Some rows of `a @ b`, where B is the one panel.
pub struct Narrow<'a, T, I> {
    pub a: Csr<'a, T, I>,
    pub rows: Range<usize>,
    pub panel: &'a Panel<'a, T>,
    pub out: &'a mut [T],
}

impl<T: Real, I: Index> Narrow<'_, T, I> {
    /// Writes the rows. Returns `None` for a column out of range.
    pub fn multiply(self, arch: Arch) -> Option<()> {
        let width = self.panel.columns.len();
        let lanes = (SHARING * width.next_power_of_two()).max(MIN_BYTES / size_of::<T>());
        Vectors::new::<T>(arch, lanes).run(width, self)
    }

    /// A row of B takes `N` vectors, or else `K` rows share one. If `FULL`, no lane is ignored.
    #[inline(always)]
    fn by_groups<S: Simd, const N: usize, const K: usize, const FULL: bool>(
        self,
        simd: S,
    ) -> Option<()> {
        let Self { a, panel, .. } = self;
        let (lanes, width) = (T::lanes::<S>(), panel.columns.len());
        let (indices, data) = a.entries(0..a.nnz());
        let (part, limit, sets) = (lanes / K, a.n_cols(), (SUMS / N).min(GROUP / K));
        // A constant stride spares a multiplication for each entry.
        let (stride, reach) = (if FULL { N * part } else { width }, N * part);
        assert!(stride == panel.stride && reach <= 2 * stride);
        // A load that would run past the end of B is from a copy of its last row.
        let mut spare = [T::zeroed(); CACHE_LINE / 4];
        spare[..stride].copy_from_slice(&panel.values[(limit - 1) * stride..][..stride]);
        let (b, direct) = (panel.values.as_ptr(), limit - usize::from(!FULL));
        let spare = spare[..reach].as_ptr();

        let ones = pod_read_unaligned(black_box(&MASKS[0][..size_of::<T::Vector<S>>()]));

        let mut is_valid = true;
        // The weights, and the vectors of B, for one step through a group.
        macro_rules! factors {
            ($columns:expr, $weights:expr, $step:expr) => {{
                let mut weights = [T::splat(simd, $weights[$step * K])];
                let mut values = [T::Vector::<S>::zeroed(); N];
                for entry in 0..K {
                    let mut row = $columns[$step * K + entry].position();
                    let mut rows = b;
                    // With an early return, a group's checks would all come first, and use up the
                    // registers.
                    if row >= direct {
                        cold_path();
                        is_valid &= black_box(row < limit);
                        (rows, row) = (if FULL { b } else { spare }, 0);
                    }
                    // SAFETY: `reach` values follow both `spare` and any row below `direct`.
                    let from = unsafe { std::slice::from_raw_parts(rows.add(row * stride), reach) };
                    cast_slice_mut(&mut values)[entry * part..][..reach].copy_from_slice(from);
                    if K > 1 {
                        let weight = $weights[$step * K + entry];
                        cast_slice_mut(&mut weights)[entry * part..][..part].fill(weight);
                    }
                }
                (weights[0], values)
            }};
        }

        for (row, place) in self.rows.zip((0..).step_by(width)) {
            let Range { start, end } = a.span(row..row + 1);
            let mut sums = [[T::Vector::<S>::zeroed(); N]; SUMS];
            let at = start + (end - start).saturating_sub(1) / GROUP * GROUP;
            let groups = indices[start..at].as_chunks::<GROUP>().0.iter();
            for (columns, weights) in groups.zip(data[start..at].as_chunks::<GROUP>().0) {
                prefetch(columns.as_ptr().wrapping_add(STREAM_AHEAD));
                prefetch(weights.as_ptr().wrapping_add(STREAM_AHEAD));
                let copy = loaded::<T, S>(simd, weights, ones);
                let weights = if K > 1 { &copy } else { weights };
                for step in 0..GROUP / K {
                    let (weight, values) = factors!(columns, weights, step);
                    for (sum, x) in sums[step % sets].iter_mut().zip(values) {
                        *sum = T::mul_add(simd, [weight, x, *sum]);
                    }
                }
            }

            let rest;
            let (columns, weights): (&[I; GROUP], &[T; GROUP]) =
                match (indices[at..].first_chunk(), data[at..].first_chunk()) {
                    (Some(columns), Some(weights)) => (columns, weights),
                    _ => {
                        rest = (padded(&indices[at..]), padded(&data[at..]));
                        (&rest.0, &rest.1)
                    }
                };
            let copy = loaded::<T, S>(simd, weights, ones);
            let weights = if K > 1 { &copy } else { weights };
            let (bytes, live) = (size_of::<T::Vector<S>>(), (end - at).min(GROUP));
            let masks = &MASKS.as_flattened()[GROUP * CACHE_LINE - live * (bytes / K)..];
            for step in 0..GROUP / K {
                let mask = pod_read_unaligned(&masks[step * bytes..][..bytes]);
                let (weight, values) = factors!(columns, weights, step);
                for (sum, x) in sums[step % sets].iter_mut().zip(values) {
                    let term = T::and(simd, [T::multiply(simd, [weight, x]), mask]);
                    *sum = T::add(simd, [*sum, term]);
                }
            }

            let mut total = sums[0];
            for sums in &sums[1..sets] {
                for (total, &sum) in total.iter_mut().zip(sums) {
                    *total = T::add(simd, [*total, sum]);
                }
            }
            let (total, mut len) = (cast_slice_mut::<_, T>(&mut total), N * lanes);
            while len > reach {
                len /= 2;
                let (low, high) = total.split_at_mut(len);
                low.iter_mut().zip(&*high).for_each(|(sum, &x)| *sum += x);
            }
            // The next row replaces the ignored lanes.
            match self.out.get_mut(place..place + reach) {
                Some(out) => out.copy_from_slice(&total[..reach]),
                None => self.out[place..]
                    .iter_mut()
                    .zip(&total[..reach])
                    .for_each(|(out, &x)| *out = x),
            }
        }
        is_valid.then_some(())
    }
}

/// The same weights. Masking by `ones` that the compiler cannot see makes it load them together and
/// shuffle them, and not load each alone.
#[inline(always)]
fn loaded<T: Real, S: Simd>(simd: S, weights: &[T; GROUP], ones: T::Vector<S>) -> [T; GROUP] {
    let mut weights = *weights;
    for part in weights.chunks_mut(T::lanes::<S>()) {
        let mut vector = [T::Vector::<S>::zeroed()];
        cast_slice_mut(&mut vector)[..part.len()].copy_from_slice(part);
        vector[0] = T::and(simd, [vector[0], ones]);
        part.copy_from_slice(&cast_slice(&vector)[..part.len()]);
    }
    weights
}

/// The last few entries of a matrix, as a group.
#[cold]
fn padded<V: Zeroable + Copy>(values: &[V]) -> [V; GROUP] {
    std::array::from_fn(|at| values.get(at).copied().unwrap_or(V::zeroed()))
}

impl<T: Real, I: Index> PanelJob for Narrow<'_, T, I> {
    type Output = Option<()>;

    #[inline(always)]
    fn run<S: Simd, const N: usize>(self, simd: S) -> Option<()> {
        let (lanes, width) = (T::lanes::<S>(), self.panel.columns.len());
        // The constant conditions keep the forms that are never used from being compiled.
        macro_rules! with_rows_to_a_vector {
            ($($k:literal),+) => {$(
                if const {
                    let bytes = size_of::<T::Vector<S>>();
                    let shares = N == 1 && $k * size_of::<T>() <= bytes && ($k <= SHARING || bytes == MIN_BYTES);
                    N <= SUMS && N * bytes <= CACHE_LINE && ($k == 1 || shares)
                } && lanes <= $k * width.next_power_of_two() {
                    let has_odd_widths = const { size_of::<T::Vector<S>>() * N > $k * 2 * size_of::<T>() };
                    return match has_odd_widths && $k * width < N * lanes {
                        true => self.by_groups::<S, N, $k, false>(simd),
                        false => self.by_groups::<S, N, $k, true>(simd),
                    };
                }
            )+};
        }
        with_rows_to_a_vector!(1, 2, 4, 8);
        unreachable!("B is too wide")
    }
}
