//! Files written from known rows read back as those rows, and damaged files never panic.

use std::io::{BufReader, Write};

use proptest::prelude::*;

use super::*;

#[derive(Clone, Copy, Debug)]
enum Format {
    Glove,
    Text,
    Binary { newlines: bool },
}

fn write(vectors: &WordVectors, format: Format) -> Vec<u8> {
    let mut file = Vec::new();
    if !matches!(format, Format::Glove) {
        writeln!(file, "{} {}", vectors.words.len(), vectors.dim).unwrap();
    }
    for (word, row) in vectors.words.iter().zip(vectors.values.chunks(vectors.dim)) {
        write!(file, "{word} ").unwrap();
        if let Format::Binary { newlines } = format {
            file.extend(row.iter().flat_map(|value| value.to_le_bytes()));
            file.extend(newlines.then_some(b'\n'));
        } else {
            row.iter()
                .for_each(|value| write!(file, "{value:?} ").unwrap());
            file.push(b'\n');
        }
    }
    file
}

fn vectors() -> impl Strategy<Value = WordVectors> {
    let words = prop::collection::btree_set("[a-z0-9.é是\u{a0}]{1,6}|nan|inf", 4..20);
    (words, 2..70usize).prop_flat_map(|(words, dim)| {
        prop::collection::vec(-9f32..9.0, words.len() * dim).prop_map(move |values| WordVectors {
            words: words.iter().cloned().collect(),
            values,
            dim,
        })
    })
}

fn formats() -> impl Strategy<Value = Format> {
    let binary = any::<bool>().prop_map(|newlines| Format::Binary { newlines });
    prop_oneof![Just(Format::Glove), Just(Format::Text), binary]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(0),
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_format_reads_back(vectors in vectors(), format in formats(), buffer in 1..100usize) {
        let file = write(&vectors, format);
        let all = read("f", BufReader::with_capacity(buffer, &file[..]), None).unwrap();
        prop_assert_eq!(&all, &vectors);
        let some = read("f", &file[..], Some(&vectors.words[1..3])).unwrap();
        prop_assert_eq!(&some.words, &vectors.words[1..3]);
        prop_assert_eq!(&some.values, &vectors.values[vectors.dim..3 * vectors.dim]);
    }

    #[test]
    fn a_damaged_file_is_refused_or_gives_finite_rows(
        vectors in vectors(),
        format in formats(),
        edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..6),
        cut: prop::sample::Index,
    ) {
        let mut file = write(&vectors, format);
        for (at, byte) in edits {
            *at.get_mut(&mut file) = byte;
        }
        for file in [&file[..], &file[..cut.index(file.len())]] {
            match read("f", file, None) {
                Ok(rows) => {
                    prop_assert_eq!(rows.values.len(), rows.words.len() * rows.dim);
                    prop_assert!(rows.values.iter().all(|value| value.is_finite()));
                }
                Err(error) => prop_assert!(matches!(error, Error::Invalid(_))),
            }
        }
    }
}
