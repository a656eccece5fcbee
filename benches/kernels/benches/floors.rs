//! What this machine can do at best, on all its threads: the floors that the kernels are measured
//! against.

use std::hint::black_box;
use std::time::Instant;

use dsgc_core::memory::{Scratch, prefetch_bytes};
use dsgc_core::simd;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

/// Far more float32 values than any cache holds.
const LARGE: usize = 64 << 20;
const PARTS: usize = 16;
const MULTIPLY_ADDS: usize = 12 << 26;
const ROWS_READ: usize = 1 << 20;

/// Independent chains of multiply-adds that never leave the registers.
struct Chains;

impl WithSimd for Chains {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let one = black_box(simd.splat_f32s(1.0));
        let mut sums = black_box([one; 12]);
        for _ in 0..MULTIPLY_ADDS / PARTS / (size_of_val(&sums) / 4) {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f32s(one, one, *sum);
            }
        }
        black_box(sums);
    }
}

/// Adds up the rows of a table in the given order, with or without prefetching.
struct Gather<'a, const ROW: usize>(&'a [[f32; ROW]], &'a [u32], bool);

impl<const ROW: usize> WithSimd for Gather<'_, ROW> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(table, rows, prefetches) = self;
        let mut sums = [0.0; ROW];
        for (&row, &later) in rows.iter().zip(&rows[12..]) {
            if prefetches {
                prefetch_bytes(table.as_ptr().wrapping_add(later as usize), 4 * ROW);
            }
            for (sum, x) in sums.iter_mut().zip(&table[row as usize]) {
                *sum += x;
            }
        }
        black_box(sums);
    }
}

/// The median of several runs, in seconds.
fn seconds(job: impl Fn()) -> f64 {
    let mut times = [0.0; 9].map(|_| {
        let start = Instant::now();
        job();
        start.elapsed().as_secs_f64()
    });
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// Prints the time for a row of `ROW` values, read from the first `bytes` of a table.
fn gather<const ROW: usize>(values: &[f32], bytes: usize, in_order: bool) {
    let (table, mut rng) = (values.as_chunks::<ROW>().0, fastrand::Rng::with_seed(0));
    let n_rows = (bytes / (4 * ROW)) as u32;
    let pick = |at: u32| {
        if in_order {
            at % n_rows
        } else {
            rng.u32(..n_rows)
        }
    };
    let rows: Vec<_> = (0..ROWS_READ as u32).map(pick).collect();
    let [plain, prefetched] = [false, true].map(|prefetches| {
        let sum = |rows| simd::widest().dispatch(Gather(table, rows, prefetches));
        seconds(|| rows.par_chunks(ROWS_READ / PARTS).for_each(sum))
    });
    let each = 1e9 * plain.min(prefetched) / ROWS_READ as f64;
    let (order, rate) = (
        if in_order { "in order" } else { "at random" },
        (4 * ROW) as f64 / each,
    );
    println!(
        "rows of {ROW} from {} KiB, {order}: {each:.2} ns, {rate:.1} GB/s",
        bytes >> 10
    );
}

fn main() {
    // As with criterion, a word among the arguments picks benchmarks.
    let mut words = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'));
    if words
        .next()
        .is_some_and(|word| !"spmm floors".contains(&word))
    {
        return;
    }
    let chains = |_| simd::widest().dispatch(Chains);
    let time = seconds(|| (0..PARTS).into_par_iter().for_each(chains));
    println!(
        "multiply-adds: {:.1} billion a second",
        MULTIPLY_ADDS as f64 / time / 1e9
    );

    let mut scratch = Scratch::new(4 * LARGE).unwrap();
    scratch.slice(LARGE).fill(1.0_f32);
    let values = scratch.view::<f32>(LARGE);
    gather::<64>(values, 4 * LARGE, true);
    for bytes in [16 << 10, 256 << 10, 3 << 20, 4 * LARGE] {
        gather::<64>(values, bytes, false);
    }
    gather::<20>(values, 914 << 10, false);

    let time = seconds(|| {
        let mut fresh = Scratch::new(4 * LARGE).unwrap();
        let parts = fresh.slice(LARGE).par_chunks_mut(LARGE / PARTS);
        parts.for_each(|part| black_box(part).fill(1.0_f32));
    });
    println!(
        "writing new pages: {:.1} GB/s",
        (4 * LARGE) as f64 / time / 1e9
    );
}
