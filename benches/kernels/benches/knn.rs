//! The neighbour searches alone, on seeded clusters. One element of throughput is one vector.

use std::time::Duration;

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use dsgc_core::knn::{Metric, Options, Points, search};
use dsgc_core::{Control, simd};

const CLUSTERS: usize = 100;
/// The name, the number of vectors, their dimension, and the recall.
const CASES: [(&str, usize, usize, f64); 3] = [
    ("exact 12,000 by 50", 12_000, 50, 1.0),
    ("exact 4,000 by 384", 4_000, 384, 1.0),
    ("approximate 30,000 by 50", 30_000, 50, 0.95),
];

fn searches(criterion: &mut Criterion) {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut group = criterion.benchmark_group("knn");
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    group.warm_up_time(Duration::from_millis(200));
    for (name, n, dim, recall) in CASES {
        let centres: Vec<f32> = (0..CLUSTERS * dim).map(|_| rng.f32()).collect();
        let around = centres.iter().cycle().take(n * dim);
        let data: Vec<f32> = around.map(|centre| centre + rng.f32()).collect();
        let points = Points { data: &data, dim };
        group.throughput(Throughput::Elements(n as u64));
        for &(level, arch) in simd::available() {
            let options = Options {
                k: 20,
                metric: Metric::Euclidean,
                recall,
                seed: 0,
            };
            group.bench_function(BenchmarkId::new(name, level), |timer| {
                timer.iter(|| search(points, None, options, &Control::new(arch)).unwrap());
            });
        }
    }
    group.finish();
}

criterion_group!(benches, searches);
criterion_main!(benches);
