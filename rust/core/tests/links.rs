//! Lists of edges, and the averaging of packed rows over them, against their definitions.

use std::collections::BTreeSet;

use dsgc_core::csr::Csr;
use dsgc_core::edges::{self, Ids, Layout};
use dsgc_core::{Control, packed, simd};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const NODES: usize = 13;

fn ends() -> impl Strategy<Value = Vec<[i32; 2]>> {
    prop::collection::vec([0..NODES as i32, 0..NODES as i32], 0..40)
}

/// The rows of a packed matrix, read through a product with the identity.
fn unpack(rows: &[u8], width: usize, control: &Control) -> Vec<f32> {
    let identity: Vec<_> = (0..width * width)
        .map(|at| f32::from(at % (width + 1) == 0))
        .collect();
    let mut out = vec![0.0; NODES * width];
    packed::add_product(rows, width, &identity, width, &mut out, control).unwrap();
    out
}

#[test]
fn only_regular_lines_of_known_ids_are_parsed() {
    let mut ids = Ids::default();
    assert_eq!(
        ["007", "7", "7"].map(|id| ids.push(id.as_bytes())),
        [true, true, false]
    );
    let layout = Layout {
        separator: b',',
        source: 1,
        target: 0,
        weight: Some(2),
    };
    let found = edges::parse(b"7,\"007\",0.5\r\n\n007,007,2", layout, &ids).unwrap();
    assert_eq!(
        (found.ends, found.weights),
        (vec![0, 1, 0, 0], vec![0.5, 2.0])
    );
    for line in ["7,07,1", "7,7", "7,7,1,1", "7,7,one", "7,\"7,1"] {
        assert!(
            edges::parse(line.as_bytes(), layout, &ids).is_none(),
            "{line}"
        );
    }
}

#[test]
fn ids_that_count_up_are_still_text() {
    let layout = Layout {
        separator: b',',
        source: 0,
        target: 1,
        weight: None,
    };
    for last in ["11", "13", "011"] {
        let mut ids = Ids::default();
        assert!(["9", "10", last].iter().all(|id| ids.push(id.as_bytes())));
        let parse = |id| edges::parse(format!("10,{id}").as_bytes(), layout, &ids);
        assert_eq!(parse(last).unwrap().ends, [1, 2]);
        assert!(
            ["8", "12", "09", "+9", "9.0", ""]
                .into_iter()
                .all(|id| parse(id).is_none())
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_graph_has_each_edge_once_in_each_direction(ends in ends()) {
        let (indptr, indices) = edges::undirected(ends.as_flattened(), NODES, &Control::default()).unwrap();
        let row = |row: usize| indices[indptr[row] as usize..indptr[row + 1] as usize].iter().map(move |&to| [row as i32, to]);
        let expected: BTreeSet<_> = ends.iter().filter(|[a, b]| a != b).flat_map(|&[a, b]| [[a, b], [b, a]]).collect();
        prop_assert!((0..NODES).flat_map(row).eq(expected));
    }

    #[test]
    fn a_step_averages_the_rows_of_its_mask(ends in ends(), width in 1..=packed::MAX_WIDTH, mask: [bool; NODES], seed: u64) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let vectors: Vec<_> = (0..NODES * width).map(|_| 2.0 * rng.f32() - 1.0).collect();
        let (indptr, indices) = edges::undirected(ends.as_flattened(), NODES, &Control::default()).unwrap();
        let indptr: Vec<_> = indptr.iter().map(|&at| at as i32).collect();
        let weights: Vec<_> = indices.iter().map(|_| 3.0 * rng.f32()).collect();
        let graph = Csr::new("graph", (NODES, NODES), &indptr, &indices, &weights).unwrap();
        for &(_, arch) in simd::available() {
            let control = &Control::new(arch);
            let [mut rows, mut out] = [7; 2].map(|dirt| vec![dirt; NODES * packed::stride(width)]);
            packed::pack(&vectors, width, &mut rows, control).unwrap();
            packed::step(graph, &rows, width, Some(&mask), &mut out, control).unwrap();
            for (at, found) in unpack(&out, width, control).into_iter().enumerate() {
                let (row, column) = (at / width, at % width);
                let (neighbours, weights) = graph.row(row);
                let terms = neighbours.iter().zip(weights).map(|(&to, weight)| weight * vectors[to as usize * width + column]);
                let mean = (vectors[at] + terms.sum::<f32>()) / (1.0 + weights.iter().sum::<f32>());
                // Each of two roundings is within half a step.
                prop_assert!((found - mean * f32::from(mask[row])).abs() <= 1.05 / 127.0);
            }
        }
    }
}
