//! Tokenising, counting and phrases, against their definitions.

mod corpus;

use std::collections::BTreeMap;

use dsgc_core::Control;
use dsgc_core::cooccurrence::{Weighting, Window, counts};
use dsgc_core::text::{Rule, Tokenizer, phrases, tokenize};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use self::corpus::{Documents, decode, documents, encode, ranked};

#[test]
fn tokens_are_lower_case_runs_in_composed_form() {
    let tokens = |text| tokenize(text, Tokenizer::Default);
    assert_eq!(
        tokens("It's CAFE\u{301}_2, हिन्दी!"),
        ["it", "s", "café_2", "हिन्दी"]
    );
    assert_eq!(tokens("是的 ok"), ["是", "的", "ok"]);
    assert_eq!(tokenize("ﬁle C++", Tokenizer::Folding), ["file", "c++"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_stream_holds_the_commonest_words_wherever_its_blocks_end(
        documents in documents(), most in 1usize..9, block_bytes in 8usize..200,
    ) {
        let rule = Rule { max_words: Some(most), ..Rule::default() };
        let (stream, words) = encode(&documents, &rule, block_bytes);
        let mut expected = ranked(&documents);
        expected.truncate(most);
        let found = words.iter().zip(&stream.frequencies);
        let found: Vec<_> = found.map(|(w, f)| (String::from_utf8_lossy(w).into(), f.count)).collect();
        prop_assert_eq!(found, expected);

        let mut kept = documents.clone();
        kept.iter_mut().for_each(|d| d.retain(|word| words.find(word.as_bytes()).is_some()));
        prop_assert_eq!(stream.n_tokens as usize, documents.concat().len());
        prop_assert_eq!(stream.longest_document, kept.iter().map(Vec::len).max().unwrap());
        prop_assert_eq!(decode(&stream, &words), kept);
    }

    #[test]
    fn counts_are_sums_over_pairs_of_positions(
        documents in documents(), reach in proptest::option::of(1usize..25), uniform: bool,
    ) {
        let (stream, words) = encode(&documents, &Rule::default(), 64);
        let weighting = if uniform { Weighting::Uniform } else { Weighting::InverseDistance };
        let matrix = counts(&stream, Window { reach, weighting }, &Control::default()).unwrap();

        let mut expected = BTreeMap::new();
        for document in &documents {
            let id = |at: usize| words.find(document[at].as_bytes()).unwrap();
            for (i, j) in (0..document.len()).flat_map(|i| (0..document.len()).map(move |j| (i, j))) {
                if (1..=reach.unwrap_or(usize::MAX)).contains(&i.abs_diff(j)) {
                    let distance = if uniform { 1.0 } else { i.abs_diff(j) as f64 };
                    let weight = (16_777_216.0 / distance).round() / 16_777_216.0;
                    *expected.entry((id(i), id(j))).or_insert(0.0) += weight;
                }
            }
        }
        let rows = matrix.indptr.windows(2).enumerate();
        let places = rows.flat_map(|(row, span)| (span[0]..span[1]).map(move |at| (row, at as usize)));
        let found = places.map(|(row, at)| ((row, matrix.indices[at] as usize), matrix.values[at]));
        prop_assert_eq!(found.collect::<Vec<_>>(), Vec::from_iter(expected));
    }

    #[test]
    fn phrases_are_the_pairs_above_the_threshold(documents in documents(), threshold in 0.0..0.3) {
        let (stream, words) = encode(&documents, &Rule::default(), 64);
        let mut pairs = BTreeMap::new();
        for pair in documents.iter().flat_map(|document| document.windows(2)) {
            let ids = [0, 1].map(|side| words.find(pair[side].as_bytes()).unwrap() as u32);
            *pairs.entry(ids).or_insert(0.0) += 1.0;
        }
        let (size, ranked) = ((words.len() + pairs.len()) as f64, ranked(&documents));
        let scored = pairs.iter().map(|(&words, count)| {
            let [a, b] = words.map(|word| ranked[word as usize].1 as f64);
            phrases::Phrase { words, score: (count - 2.0) / (a * b) * size }
        });
        let expected: Vec<_> = scored.filter(|phrase| phrase.score > threshold).collect();
        prop_assert_eq!(phrases::find(&stream, 2, threshold, &Control::default()).unwrap(), expected);
    }

    #[test]
    fn phrases_are_joined_from_the_left(
        documents in documents(), pairs in proptest::collection::vec([0u32..9, 0u32..9], 0..20),
    ) {
        let (rule, control) = (Rule::default(), Control::default());
        let (stream, lexicon) = encode(&documents, &rule, 64);
        let (joined, words, _) = phrases::join(&stream, &lexicon, &pairs, (&rule, None), &control).unwrap();

        let id = |word: &String| lexicon.find(word.as_bytes()).unwrap() as u32;
        let rewrite = |mut rest: &[String]| {
            let mut tokens = Vec::new();
            while !rest.is_empty() {
                let is_phrase = matches!(rest, [a, b, ..] if pairs.contains(&[id(a), id(b)]));
                tokens.push(rest.split_off(..1 + usize::from(is_phrase)).unwrap().join("_"));
            }
            tokens
        };
        let expected: Documents = documents.iter().map(|document| rewrite(document)).collect();
        let counts: Vec<_> = joined.frequencies.iter().map(|frequency| frequency.count).collect();
        prop_assert_eq!(counts, ranked(&expected).iter().map(|word| word.1).collect::<Vec<_>>());
        prop_assert_eq!(decode(&joined, &words), expected);
    }
}
