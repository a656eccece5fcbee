//! Small corpora, and the way from one to a stream.

use dsgc_core::Control;
use dsgc_core::text::{Blocks, Encoder, Id, Rule, Stream, Tokenizer, Vocabulary};
use proptest::prelude::*;

pub type Documents = Vec<Vec<String>>;

/// Few words, so that pairs repeat; in three scripts, and with one that is spelt like a phrase.
pub fn documents() -> impl Strategy<Value = Documents> {
    let word = proptest::sample::select(&["a", "b", "c", "a_b", "dé", "ёж", "是", "x1"][..]);
    let document = proptest::collection::vec(word.prop_map(String::from), 0..40);
    proptest::collection::vec(document, 0..12).prop_map(|mut documents| {
        documents.push(vec!["a".into()]);
        documents
    })
}

/// Tokenises in blocks of `block_bytes`, which may end inside a document.
pub fn encode(documents: &Documents, rule: &Rule, block_bytes: usize) -> (Stream, Vocabulary) {
    let control = &Control::default();
    let encoder = Encoder::new(
        Tokenizer::Default,
        1,
        1 << 26,
        std::env::temp_dir(),
        control.arch,
    );
    let mut blocks = Blocks::new(block_bytes, false);
    for document in documents {
        let text = document.join(", ").to_uppercase() + "\r\n";
        blocks.push_text(text.as_bytes(), true).unwrap();
    }
    blocks.flush();
    for (sequence, block) in std::iter::from_fn(|| blocks.pop()).enumerate() {
        encoder.encode(sequence, &block).unwrap();
    }
    let encoded = encoder.take().unwrap();
    let words = encoded
        .select(rule, control)
        .unwrap()
        .into_vocabulary()
        .unwrap();
    (
        encoded
            .into_stream(&words, &rule.stop_words, control)
            .unwrap(),
        words,
    )
}

pub fn decode(stream: &Stream, words: &Vocabulary) -> Documents {
    let ids = stream.load::<u16>(&Control::default()).unwrap().0;
    let spell = |id: &u16| String::from_utf8(words.get(id.index()).into()).unwrap();
    let documents = ids[..ids.len() - 1].split(|&id| id == u16::END);
    documents
        .map(|ids| ids.iter().map(spell).collect())
        .collect()
}

/// The words by falling count, and then by code point, with their counts.
pub fn ranked(documents: &Documents) -> Vec<(String, u64)> {
    let mut words: Vec<_> = documents.iter().flatten().collect();
    words.sort();
    let runs = words.chunk_by(|a, b| a == b);
    let mut ranked: Vec<_> = runs.map(|run| (run[0].clone(), run.len() as u64)).collect();
    ranked.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    ranked
}
