//! From one text to its tf-idf, and to the scores of its opening's n-grams and pairs.

use super::keyed::{Bags, may_repeat};
use super::lexicon::{Batch, Document};
use super::rows::Term;
use super::{Facts, Ngrams, Request, Table, inverse_length};
use crate::simd::Arch;
use crate::text::keys::combine;
use crate::text::ngrams::for_each_ngram;
use crate::text::normalize::normalize_document;
use crate::text::tfidf::{Frequencies, ONCE};
use crate::text::tokens::{Token, opening};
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
    /// Counts `tokens`, but for those of the column `unknown`.
    ///
    /// It also extends `fingerprint` by their `hashes`. That chain of products would take as long in
    /// a loop of its own.
    #[inline(always)]
    fn add(&mut self, tokens: &[Token], hashes: &[u64], unknown: usize, fingerprint: &mut u64) {
        if self.cells.len() <= unknown {
            self.cells.resize(unknown + 1, 0);
            self.used.resize(unknown + 1, 0);
        }
        let (cells, used) = (&mut self.cells[..], &mut self.used[..]);
        let (mut len, mut combined) = (self.len, *fingerprint);
        cells[unknown] = 1;
        for (token, &hash) in tokens.iter().zip(hashes) {
            let cell = &mut cells[token.word()];
            used[len] = token.word() as u32;
            len += usize::from(*cell == 0);
            *cell += token.weight();
            combined = combine(combined, hash);
        }
        (cells[unknown], self.len, *fingerprint) = (0, len, combined);
    }

    /// Appends each word's tf-idf to `terms`, and returns the sum of their squares.
    #[inline(never)]
    fn weigh(&self, idf: &[f32], frequencies: &Frequencies, terms: &mut Vec<Term>) -> f32 {
        let (start, cells) = (terms.len(), &self.cells[..]);
        terms.resize(start + self.len, (0, 0.0));
        // Two sums take turns, so that no addition waits for the one before it.
        let mut squares = (0.0, 0.0);
        for (term, &column) in terms[start..].iter_mut().zip(&self.used) {
            let value = frequencies.of(cells[column as usize]) as f32 * idf[column as usize];
            squares = (squares.1, squares.0 + value * value);
            *term = (column, value);
        }
        squares.0 + squares.1
    }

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
    bags: Bags,
    /// The tf-idf of every text that has been read.
    pub terms: Vec<Term>,
    opening_terms: Vec<Term>,
    keyed_terms: Vec<Term>,
}

impl Reader {
    /// Appends the text's tf-idf to `terms`, and returns the factor that makes it x. Adds the scores
    /// of its opening to `scores`.
    ///
    /// The n-grams are listed first and weighed last, so that their slots have time to arrive.
    #[inline(always)]
    pub fn read(
        &mut self,
        table: &Table,
        text: &str,
        request: &Request<'_>,
        scores: &mut [f32],
        facts: &mut Facts,
    ) -> f32 {
        let arch = request.arch;
        self.tokenize(table, text, arch);
        let unknown = table.lexicon.unknown;
        let n_opening = opening(&self.document.tokens, table.opening).len();
        self.bags.clear();
        let of_unknown = match &table.ngrams {
            Some(ngrams) => self.spell(table, ngrams, n_opening),
            None => 0.0,
        };

        let (first, rest) = self.document.tokens.split_at(n_opening);
        let (counts, hashes) = (&mut self.counts, &self.document.hashes);
        counts.add(first, hashes, unknown, &mut facts.fingerprint);
        if request.points[0].is_some() {
            facts.unfamiliar = unfamiliar(first, &table.familiar);
        }
        self.opening_terms.clear();
        let in_opening = counts.weigh(&table.idf, &table.sublinear, &mut self.opening_terms);
        if let Some(ngrams) = &table.ngrams {
            (self.opening_terms.iter()).for_each(|term| ngrams.of_words.prefetch(term.0 as usize));
        }
        let squares = if rest.is_empty() && table.frequencies.sublinear {
            self.terms.extend_from_slice(&self.opening_terms);
            in_opening
        } else {
            counts.add(rest, &hashes[n_opening..], unknown, &mut facts.fingerprint);
            counts.weigh(&table.idf, &table.frequencies, &mut self.terms)
        };
        counts.clear();

        if let Some(ngrams) = &table.ngrams {
            let (factor, features) = (inverse_length(in_opening + of_unknown), &ngrams.features);
            features.weigh(&self.bags, &mut self.keyed_terms);
            ngrams
                .of_words
                .add(&self.opening_terms, factor, scores, arch);
            features.rows.add(&self.keyed_terms, factor, scores, arch);
        }
        if let Some(features) = &table.pairs {
            let column = |token: Token| (token.word() < unknown).then_some(token.word() as u32);
            self.bags.clear();
            self.bags.keys.extend(pairs::pairs(first, column));
            self.bags.close(1.0);
            features.locate(&mut self.bags);
            features.weigh(&self.bags, &mut self.keyed_terms);
            features.rows.add(&self.keyed_terms, 1.0, scores, arch);
        }
        if table.normalizes {
            inverse_length(squares)
        } else {
            1.0
        }
    }

    /// Sets the document, and discounts its repeated passages.
    #[inline(always)]
    fn tokenize(&mut self, table: &Table, text: &str, arch: Arch) {
        let document = &mut self.document;
        document.text.clear();
        normalize_document(text, table.tokenizer, arch, &mut document.text);
        table.lexicon.find_all(document, &mut self.batch);
        if let Some(finder) = &table.passages {
            for (span, _) in finder.passages(&document.hashes, |at| document.word(at)) {
                passages::discount(&mut document.tokens[span]);
            }
        }
    }

    /// Makes a bag of the n-grams of each unknown word of the opening, at the length of the word's
    /// tf-idf. Returns the sum of those lengths' squares.
    #[inline(always)]
    fn spell(&mut self, table: &Table, ngrams: &Ngrams, n_opening: usize) -> f32 {
        let (document, spelling) = (&mut self.document, &ngrams.spelling);
        let n_unknown = document.unknown.partition_point(|&at| at < n_opening);
        let (hashes, unknown) = (&document.hashes, &mut document.unknown[..n_unknown]);
        if may_repeat(unknown.iter().map(|&at| hashes[at])) {
            unknown.sort_unstable_by_key(|&at| hashes[at]);
        }
        let mut squares = 0.0;
        for copies in document.unknown[..n_unknown].chunk_by(|&a, &b| hashes[a] == hashes[b]) {
            let word = document.word(copies[0]);
            if spelling.rule.admits(word, &mut Rejected::default()) {
                let count = copies.iter().map(|&at| document.tokens[at].weight());
                let value = table.sublinear.of(count.sum()) as f32 * spelling.unknown_idf;
                squares += value * value;
                for_each_ngram(word, &spelling.sizes, |key| self.bags.keys.push(key));
                self.bags.close(value);
            }
        }
        ngrams.features.locate(&mut self.bags);
        squares
    }
}

/// The share of `tokens` whose word is not familiar.
#[inline(never)]
fn unfamiliar(tokens: &[Token], familiar: &[bool]) -> f32 {
    let (mut all, mut outside) = (0, 0);
    for token in tokens {
        all += token.weight();
        outside += token.weight() * u64::from(!familiar[token.word()]);
    }
    outside as f32 / all.max(ONCE) as f32
}
