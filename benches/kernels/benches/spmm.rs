//! The sparse product alone, on random matrices of the benchmark shapes. One element of
//! throughput is one multiply-add.

use std::time::Duration;

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use dsgc_core::csr::Csr;
use dsgc_core::memory::Scratch;
use dsgc_core::{Control, simd, spmm::spmm};

/// The name, the rows and columns of A, its entries in each row, and the width of B.
const SHAPES: [(&str, (usize, usize), usize, usize); 6] = [
    ("F by 64", (11_697, 11_697), 1000, 64),
    ("X by 64", (18_846, 11_697), 86, 64),
    ("X by 20", (18_846, 11_697), 86, 20),
    ("X by 4", (18_846, 11_697), 86, 4),
    ("G by 2048", (18_846, 18_846), 9, 2048),
    ("random by 64", (1_000_000, 1_000_000), 16, 64),
];

fn products(criterion: &mut Criterion) {
    let mut rng = fastrand::Rng::with_seed(0);
    let pool = rayon::ThreadPoolBuilder::new().build().unwrap();
    let mut group = criterion.benchmark_group("spmm");
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    group
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1));
    for (name, (n_rows, n_cols), row_len, width) in SHAPES {
        let indptr: Vec<_> = (0..=n_rows).map(|row| (row * row_len) as i32).collect();
        let mut indices: Vec<_> = (0..n_rows * row_len)
            .map(|_| (n_cols as f64 * rng.f64().powi(3)) as i32)
            .collect();
        indices.chunks_mut(row_len).for_each(<[i32]>::sort_unstable);
        let data = vec![0.5_f32; indices.len()];
        let a = Csr::new("A", (n_rows, n_cols), &indptr, &indices, &data).unwrap();

        let [mut b, mut out] = [n_cols, n_rows].map(|rows| Scratch::new(4 * rows * width).unwrap());
        let (b, out) = (b.slice(n_cols * width), out.slice(n_rows * width));
        b.fill_with(|| rng.f32());
        group.throughput(Throughput::Elements((a.nnz() * width) as u64));
        for &(level, arch) in simd::available() {
            group.bench_function(BenchmarkId::new(name, level), |timer| {
                timer.iter(|| {
                    pool.install(|| spmm(a, b, width, out, &Control::new(arch)))
                        .unwrap()
                });
            });
        }
    }
    group.finish();
}

criterion_group!(benches, products);
criterion_main!(benches);
