//! Seeded property tests of the CSR checks, and of every kernel that relies on them.

mod case;

use case::Case;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

fn valid() -> impl Strategy<Value = Case> {
    let n_cols = prop_oneof![3 => 1..12_i64, 1 => 250..600_i64];
    let rows = n_cols.prop_flat_map(|n_cols| {
        let rows = |len, count| vec(vec((0..n_cols, any::<i8>()), len), count);
        (Just(n_cols), prop_oneof![6 => rows(0..30, 0..12), 1 => rows(0..4, 250..530), 1 => rows(200..600, 1..3)])
    });
    let width = prop_oneof![
        0..20_usize,
        0..150_usize,
        (1..10_usize).prop_map(|lines| 16 * lines)
    ];
    (rows, width, any::<[u8; 4]>(), any::<bool>()).prop_map(
        |((n_cols, rows), width, tuning, sorted)| {
            let shape = (rows.len(), n_cols as usize);
            let (mut indptr, mut entries) = (vec![0], Vec::new());
            for mut row in rows {
                if sorted {
                    row.sort_unstable();
                    row.dedup_by_key(|entry| entry.0);
                }
                entries.extend(row);
                indptr.push(entries.len() as i64);
            }
            let (indices, data) = entries.into_iter().unzip();
            Case {
                shape,
                indptr,
                indices,
                data,
                width,
                tuning,
            }
        },
    )
}

/// A valid matrix with one value replaced, or one array or dimension cut short.
fn damaged() -> impl Strategy<Value = Case> {
    let extremes = vec![
        i64::MIN,
        i32::MIN.into(),
        i32::MAX.into(),
        1 << 32,
        i64::MAX,
    ];
    let value = prop_oneof![-2..14_i64, 0..700_i64, proptest::sample::select(extremes)];
    (valid(), 0..8, any::<Index>(), value).prop_map(|(mut case, kind, at, value)| {
        match kind {
            0 => drop(case.indptr.pop()),
            1 => drop(case.indices.pop()),
            2 => drop(case.data.pop()),
            3 => case.shape.1 = at.index(case.shape.1),
            4 | 5 if !case.indices.is_empty() => *at.get_mut(&mut case.indices) = value,
            _ => *at.get_mut(&mut case.indptr) = value,
        }
        case
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    // One test holds both kinds, since the choice of instruction set is shared by the process.
    #[test]
    fn kernels_give_the_exact_result_or_refuse(case in prop_oneof![valid(), damaged()]) {
        case.check();
    }
}
