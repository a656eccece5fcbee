//! From one text to the weighted sum of its words' rows.

use super::lexicon::{Batch, Document};
use super::rows::Term;
use super::{Facts, Ngrams, Table, inverse_length};
use crate::simd::Arch;
use crate::text::ngrams::for_each_ngram;
use crate::text::normalize::normalize_document;
use crate::text::tfidf::{Frequencies, ONCE};
use crate::text::tokens::{Token, fingerprint, opening};
use crate::text::{Rejected, pairs, passages};

/// The count of each word in one text, in units of [`ONCE`].
#[derive(Default)]
struct Counts {
    /// By column. All are 0 between texts.
    cells: Vec<u64>,
    /// Starts with the `len` columns that are in use, in order of arrival.
    used: Vec<u32>,
    len: usize,
}

impl Counts {
    /// The column `unknown` is counted, but never listed.
    #[inline(always)]
    fn add(&mut self, tokens: &[Token], unknown: usize) {
        if self.cells.len() <= unknown {
            self.cells.resize(unknown + 1, 0);
            self.used.resize(unknown + 1, 0);
        }
        let (cells, used, mut len) = (&mut self.cells[..], &mut self.used[..], self.len);
        cells[unknown] = 1;
        for token in tokens {
            let cell = &mut cells[token.word()];
            used[len] = token.word() as u32;
            len += usize::from(*cell == 0);
            *cell += token.weight();
        }
        (cells[unknown], self.len) = (0, len);
    }

    /// Lists each word's tf-idf in `terms`, and returns the sum of their squares.
    #[inline(always)]
    fn weigh(&self, table: &Table, frequencies: &Frequencies, terms: &mut Vec<Term>) -> f32 {
        let mut squares = 0.0;
        terms.clear();
        terms.extend(self.used[..self.len].iter().map(|&column| {
            let count = self.cells[column as usize];
            let value = frequencies.of(count) as f32 * table.words[column as usize].idf;
            squares += value * value;
            (column, value)
        }));
        squares
    }

    #[inline(always)]
    fn clear(&mut self) {
        let used = &self.used[..std::mem::take(&mut self.len)];
        used.iter().for_each(|&at| self.cells[at as usize] = 0);
    }
}

#[derive(Default)]
pub struct Reader {
    document: Document,
    batch: Batch,
    counts: Counts,
    terms: Vec<Term>,
    /// The hash and the place of each token of an unknown word.
    unknown: Vec<(u64, usize)>,
    keys: Vec<u64>,
    /// The scores of the opening, and one source's part of them.
    scores: Vec<f32>,
    part: Vec<f32>,
    sums: Vec<f32>,
}

impl Reader {
    /// The text's `x V` for each basis, and then its row of scores.
    #[inline(always)]
    pub fn read(&mut self, table: &Table, text: &str, arch: Arch, facts: &mut Facts) -> &[f32] {
        let (document, unknown) = (&mut self.document, table.lexicon.len());
        document.text.clear();
        normalize_document(text, table.tokenizer, arch, &mut document.text);
        table.lexicon.find_all(document, &mut self.batch);
        facts.fingerprint = fingerprint(document.hashes.iter().copied());
        if let Some(finder) = &table.passages {
            let hashes = document.hashes.iter().copied();
            for (span, _) in finder.passages(hashes, |at| document.word(at)) {
                passages::discount(&mut document.tokens[span]);
            }
        }

        let n_opening = opening(&document.tokens, table.opening).len();
        self.counts.add(&document.tokens[..n_opening], unknown);
        facts.unfamiliar = self.unfamiliar(table, n_opening);
        self.score_opening(table, n_opening, arch);

        self.counts.add(&self.document.tokens[n_opening..], unknown);
        let squares = self
            .counts
            .weigh(table, &table.frequencies, &mut self.terms);
        self.counts.clear();
        self.sums.resize(table.rows.stride, 0.0);
        table.rows.sum(&self.terms, &mut self.sums, arch);
        if table.normalizes {
            let factor = inverse_length(squares);
            self.sums.iter_mut().for_each(|sum| *sum *= factor);
        }
        add(&mut self.sums[table.centre.len()..], &self.scores);
        &self.sums
    }

    #[inline(always)]
    fn unfamiliar(&self, table: &Table, n_opening: usize) -> f32 {
        let (mut all, mut outside) = (0, 0);
        for token in &self.document.tokens[..n_opening] {
            let word = table.words.get(token.word());
            all += token.weight();
            outside += token.weight() * u64::from(!word.is_some_and(|word| word.familiar));
        }
        outside as f32 / all.max(ONCE) as f32
    }

    /// Sets `scores` from the n-grams and the pairs, while `counts` has the opening alone.
    #[inline(always)]
    fn score_opening(&mut self, table: &Table, n_opening: usize, arch: Arch) {
        self.scores.clear();
        self.scores.resize(table.n_classes() + 1, 0.0);
        if let Some(ngrams) = &table.ngrams {
            self.part.resize(ngrams.of_words.stride, 0.0);
            let mut squares = self.counts.weigh(table, &table.sublinear, &mut self.terms);
            ngrams.of_words.sum(&self.terms, &mut self.part, arch);
            add(&mut self.scores, &self.part);
            squares += self.spell_unknown(table, ngrams, n_opening);
            if !self.terms.is_empty() {
                ngrams.features.rows.sum(&self.terms, &mut self.part, arch);
                add(&mut self.scores, &self.part);
            }
            let factor = inverse_length(squares);
            self.scores.iter_mut().for_each(|score| *score *= factor);
        }
        if let Some(features) = &table.pairs {
            let column = |token: Token| {
                Some(token.word() as u32).filter(|_| token.word() < table.lexicon.len())
            };
            self.keys.clear();
            (self.keys).extend(pairs::pairs(&self.document.tokens[..n_opening], column));
            self.terms.clear();
            features.weigh(&mut self.keys, 1.0, &mut self.terms);
            self.part.resize(features.rows.stride, 0.0);
            features.rows.sum(&self.terms, &mut self.part, arch);
            add(&mut self.scores, &self.part);
        }
    }

    /// Lists in `terms` the n-grams of the opening's unknown words, each word's at the length of
    /// its tf-idf. Returns the sum of those lengths' squares.
    #[inline(always)]
    fn spell_unknown(&mut self, table: &Table, ngrams: &Ngrams, n_opening: usize) -> f32 {
        let (document, spelling) = (&self.document, &ngrams.spelling);
        let places = (0..n_opening).filter(|&at| document.tokens[at].word() == table.lexicon.len());
        self.unknown.clear();
        self.unknown
            .extend(places.map(|at| (document.hashes[at], at)));
        self.unknown.sort_unstable();
        self.terms.clear();
        let mut squares = 0.0;
        for copies in self.unknown.chunk_by(|a, b| a.0 == b.0) {
            let word = document.word(copies[0].1);
            if spelling.rule.admits(word, &mut Rejected::default()) {
                let count = copies.iter().map(|&(_, at)| document.tokens[at].weight());
                let value = table.sublinear.of(count.sum()) as f32 * spelling.unknown_idf;
                squares += value * value;
                self.keys.clear();
                for_each_ngram(word, &spelling.sizes, |key| self.keys.push(key));
                ngrams
                    .features
                    .weigh(&mut self.keys, value, &mut self.terms);
            }
        }
        squares
    }
}

#[inline(always)]
fn add(sums: &mut [f32], more: &[f32]) {
    (sums.iter_mut().zip(more)).for_each(|(sum, value)| *sum += value);
}
