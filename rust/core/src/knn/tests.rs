//! Every instruction set against a sort of all the distances.

use proptest::prelude::*;

use super::*;
use crate::simd;

fn distance(metric: Metric, a: &[f32], b: &[f32]) -> f64 {
    let dot =
        |a: &[f32], b: &[f32]| -> f64 { a.iter().zip(b).map(|(&a, &b)| a as f64 * b as f64).sum() };
    let (ab, aa, bb) = (dot(a, b), dot(a, a), dot(b, b));
    match metric {
        Metric::Euclidean => (aa + bb - 2.0 * ab).sqrt(),
        Metric::Cosine if aa * bb == 0.0 => 1.0,
        Metric::Cosine => 1.0 - ab / (aa * bb).sqrt(),
        Metric::InnerProduct => -ab,
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: prop::test_runner::RngSeed::Fixed(0),
        ..ProptestConfig::default()
    })]

    /// Small whole numbers bring ties, copies and zero vectors.
    #[test]
    fn lists_hold_distinct_points_at_their_true_distances(
        (n, dim, k) in (2..200usize, 1..40usize, 1..30usize),
        n_queries in prop::option::of(0..20usize),
        metric in prop::sample::select(vec![Metric::Euclidean, Metric::Cosine, Metric::InnerProduct]),
        recall in prop::sample::select(vec![0.1, 1.0]),
        seed: u64,
    ) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let data: Vec<_> = (0..(n + 20) * dim).map(|_| rng.i8(-2..3) as f32).collect();
        let base = Points { data: &data[..n * dim], dim };
        let queries = n_queries.map(|m| Points { data: &data[n * dim..][..m * dim], dim });
        let k = k.min(n - 1);
        for &(_, arch) in simd::available() {
            let options = Options { k, metric, recall, seed, arch };
            let found = search(base, queries, options, &Control::default()).unwrap();
            for query in queries.unwrap_or(base).ids() {
                let to = |id: u32| distance(metric, queries.unwrap_or(base).row(query), base.row(id));
                let mut others = base.ids();
                others.retain(|&id| queries.is_some() || id != query);
                let mut truth: Vec<_> = others.iter().map(|&id| to(id)).collect();
                truth.sort_by(f64::total_cmp);
                let ids = &found.indices[query as usize * k..][..k];
                let distances = &found.distances[query as usize * k..][..k];
                prop_assert!(distances.is_sorted());
                for (rank, (&id, &got)) in ids.iter().zip(distances).enumerate() {
                    prop_assert!(others.contains(&(id as u32)) && !ids[..rank].contains(&id));
                    prop_assert!((got as f64 - to(id as u32)).abs() < 1e-5);
                    prop_assert!(recall < 1.0 || (got as f64 - truth[rank]).abs() < 1e-5);
                }
            }
        }
    }

    #[test]
    fn keys_sort_by_score_and_then_by_id(a in -1e36f32..1e36, b in -1e36f32..1e36, id in 0..1u32 << 30) {
        let key = Key::new(a, id);
        prop_assert_eq!((key.score(), key.id()), (a, id));
        prop_assert!(key < Key::new(a, id + 1) && key < Key::EMPTY);
        prop_assert_eq!(key < Key::new(b, 0), a < b);
    }
}

#[test]
fn a_cancelled_search_stops() {
    let data = [1.0f32; 64];
    let control = Control::default();
    control.cancel();
    for recall in [0.5, 1.0] {
        let options = Options {
            k: 2,
            metric: Metric::Euclidean,
            recall,
            seed: 0,
            arch: simd::widest(),
        };
        let result = search(
            Points {
                data: &data,
                dim: 2,
            },
            None,
            options,
            &control,
        );
        assert!(matches!(result, Err(crate::Error::Interrupted)));
    }
}
