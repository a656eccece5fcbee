//! What this machine can do at best, on one thread and on all of them: the floors that the kernels
//! are measured against.

use std::hint::black_box;
use std::time::Duration;

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use dsgc_core::memory::{Scratch, prefetch_bytes};
use dsgc_core::simd;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

/// Far more float32 values than any cache holds.
const LARGE: usize = 64 << 20;
const PARTS: usize = 16;
const MULTIPLY_ADDS: usize = 12 << 26;
/// The float32 values in a row.
const ROW: usize = 64;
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

/// Adds up the rows of a table in the given order, prefetching ahead.
struct Gather<'a>(&'a [[f32; ROW]], &'a [u32]);

impl WithSimd for Gather<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(table, rows) = self;
        let mut sums = [0.0; ROW];
        for (&row, &later) in rows.iter().zip(&rows[12..]) {
            prefetch_bytes(table.as_ptr().wrapping_add(later as usize), 4 * ROW);
            let row = S::as_simd_f32s(&table[row as usize]).0;
            for (sum, &x) in S::as_mut_simd_f32s(&mut sums).0.iter_mut().zip(row) {
                *sum = simd.add_f32s(*sum, x);
            }
        }
        black_box(sums);
    }
}

fn floors(criterion: &mut Criterion) {
    let arch = simd::widest();
    let mut scratch = Scratch::new(4 * LARGE).unwrap();
    scratch.slice(LARGE).fill(1.0_f32);
    let table = scratch.view::<f32>(LARGE).as_chunks::<ROW>().0;
    let gather = |rows: &[u32]| {
        let parts = rows.par_chunks(ROWS_READ / PARTS);
        parts.for_each(|rows| arch.dispatch(Gather(table, rows)));
    };
    let mut rng = fastrand::Rng::with_seed(0);
    let [near, cached, far] = [16 << 10, 3 << 20, 4 * LARGE].map(|bytes| {
        let rows = (bytes / (4 * ROW)) as u32;
        (0..ROWS_READ).map(|_| rng.u32(..rows)).collect::<Vec<_>>()
    });
    let in_order: Vec<_> = (0..ROWS_READ as u32).collect();
    let read = Throughput::BytesDecimal((ROWS_READ * 4 * ROW) as u64);

    let jobs: [(&str, Throughput, &(dyn Fn() + Sync)); 6] = [
        (
            "multiply-adds",
            Throughput::Elements(MULTIPLY_ADDS as u64),
            &|| {
                (0..PARTS)
                    .into_par_iter()
                    .for_each(|_| arch.dispatch(Chains));
            },
        ),
        ("read in order", read.clone(), &|| gather(&in_order)),
        ("random rows of 16 KB", read.clone(), &|| gather(&near)),
        ("random rows of 3 MB", read.clone(), &|| gather(&cached)),
        ("random rows of 256 MB", read, &|| gather(&far)),
        (
            "fill new pages",
            Throughput::BytesDecimal(4 * LARGE as u64),
            &|| {
                let mut fresh = Scratch::new(4 * LARGE).unwrap();
                let parts = fresh.slice(LARGE).par_chunks_mut(LARGE / PARTS);
                parts.for_each(|part| black_box(part).fill(1.0_f32));
            },
        ),
    ];
    let mut group = criterion.benchmark_group("spmm floors");
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    group
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(700));
    let mut counts = vec![1, rayon::current_num_threads()];
    counts.dedup();
    for threads in counts {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        for (name, throughput, job) in &jobs {
            group.throughput(throughput.clone());
            group.bench_function(BenchmarkId::new(*name, threads), |timer| {
                timer.iter(|| pool.install(job))
            });
        }
    }
    group.finish();
}

criterion_group!(benches, floors);
criterion_main!(benches);
