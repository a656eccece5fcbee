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
            let options = Options { k, metric, recall, seed };
            let found = search(base, queries, options, &Control::new(arch)).unwrap();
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

/// The extremes would saturate or wrap a careless dot product.
#[test]
fn every_dot_product_of_bytes_gives_the_lists_that_floats_do() {
    let (mut rng, control) = (fastrand::Rng::with_seed(0), &Control::default());
    for (n, dim) in [(9, 1), (70, 7), (300, 33)] {
        let draw = |_| [-128, 127, rng.i8(..)][rng.usize(..3)];
        let bytes: Vec<i8> = (0..n * dim).map(draw).collect();
        let floats: Vec<f32> = bytes.iter().map(|&byte| byte.into()).collect();
        for score in [Score::HalfSquaredDistance, Score::NegatedProduct] {
            let (base, k) = (Points { data: &floats, dim }, 5);
            let problem = Problem {
                base,
                queries: None,
                k,
                score,
                control,
            };
            let mut expected = problem.solve(1.0, 0).unwrap();
            let codes = codes::Codes::verbatim(control.arch, Points { data: &bytes, dim }).unwrap();
            let arches = simd::available().iter();
            for dots in arches.flat_map(|&(_, arch)| bytes::Dots::available(arch)) {
                let mut found = Lists::new(n, k).unwrap();
                exact::search(problem.job(codes.points(), None, dots), &mut found).unwrap();
                let (found, expected) = (found.view(), expected.view());
                let scores = |keys: &[Key]| keys.iter().map(|key| key.score()).collect::<Vec<_>>();
                for id in base.ids() {
                    assert_eq!(scores(found.get(id)), scores(expected.get(id)), "{dots:?}");
                }
            }
        }
    }
}

/// Points along one line bring the largest dot products that their norms allow.
#[test]
fn short_sums_are_exact_on_the_shortened_grid() {
    let (mut rng, control) = (fastrand::Rng::with_seed(0), &Control::default());
    for (n, dim) in [(40, 2), (60, 131), (40, 1024)] {
        let values = (0..n * dim).map(|at| [-1.0, 1.0][at / dim % 2] + 0.05 * rng.f32());
        let data: Vec<f32> = values.collect();
        let (base, score, k) = (
            Points { data: &data, dim },
            Score::HalfSquaredDistance,
            n - 1,
        );
        let problem = Problem {
            base,
            queries: None,
            k,
            score,
            control,
        };
        for &(_, arch) in simd::available() {
            let round = |grid| codes::Codes::new(arch, grid, base).unwrap();
            let fine = codes::Grid::around(arch, score, &[base]);
            let coarse = fine.shortened(arch, &[round(&fine)]);
            let codes = round(&coarse);
            let lists = |dots| {
                let mut lists = Lists::new(n, k).unwrap();
                exact::search(problem.job(codes.points(), None, dots), &mut lists).unwrap();
                let view = lists.view();
                base.ids()
                    .iter()
                    .map(|&id| view.get(id).to_vec())
                    .collect::<Vec<_>>()
            };
            for short in bytes::Dots::available(arch).filter_map(bytes::Dots::short) {
                assert!(lists(short) == lists(bytes::Dots::Portable), "{short:?}");
            }
        }
    }
}

#[test]
fn expansion_finds_a_neighbours_neighbour_at_the_score_of_the_tiles() {
    let (mut rng, control) = (fastrand::Rng::with_seed(0), &Control::default());
    for (dim, score) in [(3, Score::NegatedProduct), (70, Score::HalfSquaredDistance)] {
        let (n, k) = (20, 19);
        let data: Vec<i8> = (0..n * dim).map(|_| rng.i8(-20..=20)).collect();
        let base = Points { data: &data, dim };
        let problem = Problem {
            base,
            queries: None,
            k,
            score,
            control,
        };
        let codes = codes::Codes::verbatim(control.arch, base).unwrap();
        let mut whole = problem.solve(1.0, 0).unwrap();
        // Point 0 knows all the others, and they know only it.
        let mut star = Lists::new(n, k).unwrap();
        for id in base.ids() {
            let mut keys = whole.view().get(id).to_vec();
            keys.retain(|key| id == 0 || key.id() == 0);
            star.offer_sorted(pulp::Scalar, id, &keys);
        }
        let alone = only_themselves(n);
        let arches = simd::available().iter();
        let all = arches.flat_map(|&(_, arch)| bytes::Dots::available(arch));
        for dots in all.flat_map(|dots| dots.short().into_iter().chain([dots])) {
            let job = problem.job(codes.points(), None, dots);
            let found = dots.dispatch(bytes::Expand(job, star.view(), &alone, &base.ids()));
            for (id, found) in (0..).zip(found.chunks(k)) {
                assert!(found == whole.view().get(id), "{dots:?}");
            }
        }
    }
}

#[test]
fn expansion_loses_nothing_by_skipping_the_cells_that_were_visited() {
    let (mut rng, control) = (fastrand::Rng::with_seed(0), &Control::default());
    let (n, dim, k) = (1500, 12, 8);
    let data: Vec<i8> = (0..n * dim).map(|_| rng.i8(-50..=50)).collect();
    let base = Points { data: &data, dim };
    let problem = Problem {
        base,
        queries: None,
        k,
        score: Score::HalfSquaredDistance,
        control,
    };
    let codes = codes::Codes::verbatim(control.arch, base).unwrap();
    let job = problem.job(codes.points(), None, bytes::Dots::fastest(control.arch));
    let cells = cells::Cells::build(job, &mut rng).unwrap();
    let mut probes = probes::Probes::new(job, &cells, &cells.members, 3);
    let mut lists = Lists::new(n, k).unwrap();
    probes.visit_homes(&lists).unwrap();
    for ranks in [0..1, 1..3] {
        probes.advance(ranks.len()).unwrap();
        probes.visit(&lists, ranks).unwrap();
    }
    let (lists, ids) = (lists.view(), base.ids());
    let expanded = |visited| job.arch.dispatch(bytes::Expand(job, lists, visited, &ids));
    let nothing = only_themselves(n);
    let better = expanded(&probes.visited);
    assert!(better == expanded(&nothing));
    assert!(
        (0..)
            .zip(better.chunks(k))
            .any(|(id, keys)| keys != lists.get(id))
    );
}

fn only_themselves(n: usize) -> probes::Visited {
    probes::Visited {
        n_cells: n,
        by_rank: vec![(0..n as u32).collect()],
    }
}
