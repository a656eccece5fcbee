//! Passages that many documents repeat word for word: signatures, disclaimers and templates.
//!
//! They are found by their shingles, the runs of [`SHINGLE`] tokens (Broder, 1997). A passage is
//! discounted and not removed, because in a templated document it is all that there is to go by.

use std::ops::Range;

use rayon::prelude::*;

use super::Tokens;
use super::keys::{Census, Counted, Places};
use super::tokens::Token;
use crate::{Result, ensure};

const SHINGLE: usize = 8;
/// A shorter run is a turn of phrase.
const MIN_CHARACTERS: usize = 40;
/// The length of a passage's vector of counts, where that of a single word's is 1.
const PASSAGE_LENGTH: f64 = 0.5;
const SKETCH_BITS: u32 = 20;

/// What [`Tokens::discount`] found.
pub struct Discounted {
    pub n_documents: usize,
    /// The row and the tokens of the passage that covers the most text in all.
    pub example: Option<(usize, Range<usize>)>,
}

/// A rolling hash of each shingle, after Karp and Rabin (1987).
fn shingles<'a>(document: &'a [Token], hashes: &'a [u64]) -> impl Iterator<Item = u64> + 'a {
    const BASE: u64 = 0x9e37_79b9_7f4a_7c15;
    const LEAVING: u64 = BASE.wrapping_pow(SHINGLE as u32);
    let mut window = [0u64; SHINGLE];
    let keys = document
        .iter()
        .enumerate()
        .scan(0u64, move |key, (at, token)| {
            let entering = hashes[token.word()];
            let leaving = std::mem::replace(&mut window[at % SHINGLE], entering);
            *key = (key.wrapping_mul(BASE).wrapping_add(entering))
                .wrapping_sub(leaving.wrapping_mul(LEAVING));
            Some(*key)
        });
    keys.skip(SHINGLE - 1)
}

fn slot(key: u64) -> usize {
    (key >> (64 - SKETCH_BITS)) as usize
}

impl Tokens {
    /// The shingles that are in at least `least` of `rows`.
    pub fn count_shingles(&self, rows: &[usize], least: u8) -> Result<Counted> {
        self.check_rows(rows)?;
        let all = || {
            let of = |&row| shingles(self.document(row), &self.hashes).map(move |key| (row, key));
            rows.iter().flat_map(of)
        };
        // Nearly all shingles are rare. Upper bounds on their counts keep them out of the table.
        let mut bounds = vec![0u8; 1 << SKETCH_BITS];
        all().for_each(|(_, key)| bounds[slot(key)] = bounds[slot(key)].saturating_add(1));
        let mut census = Census::default();
        let candidates = all().filter(|&(_, key)| bounds[slot(key)] >= least);
        candidates.for_each(|(row, key)| census.add(key, row, 1));
        Ok(census.commonest(least.into(), usize::MAX))
    }

    /// Discounts each passage made of the shingles `keys`, which are in `counts` documents.
    ///
    /// A passage ends where the count jumps. So a word that often happens to stand beside a
    /// signature is no part of it, and a template and the signature after it are two passages.
    pub fn discount(&mut self, keys: &[u64], counts: &[u32]) -> Result<Discounted> {
        ensure!(keys.len() == counts.len(), "each shingle needs a count");
        let places = Places::new(keys);
        let mut held = vec![false; 1 << SKETCH_BITS];
        keys.iter().for_each(|&key| held[slot(key)] = true);
        let (words, hashes) = (&self.words, &self.hashes);
        let characters = |token: &Token| {
            let starts = words.get(token.word()).iter();
            1 + starts.filter(|&&byte| byte & 0xc0 != 0x80).count()
        };
        let discount = |commonness: &mut Vec<u32>, (row, document): (usize, &mut [Token])| {
            commonness.clear();
            for (start, key) in shingles(document, hashes).enumerate() {
                if let Some(place) = held[slot(key)].then(|| places.find(key)).flatten() {
                    commonness.resize(start + SHINGLE, 0);
                    let covered = commonness[start..].iter_mut();
                    covered.for_each(|count| *count = counts[place].max(*count));
                }
            }
            let (mut start, mut largest) = (0, None);
            for run in commonness.chunk_by(|&a, &b| a.max(b) / 2 < a.min(b)) {
                let passage = &mut document[start..][..run.len()];
                if run.len() >= SHINGLE
                    && passage.iter().map(characters).sum::<usize>() >= MIN_CHARACTERS
                {
                    let weight = PASSAGE_LENGTH / (run.len() as f64).sqrt();
                    passage.iter_mut().for_each(|token| token.discount(weight));
                    let size = run.iter().map(|&count| u64::from(count)).sum::<u64>();
                    largest = largest.max(Some((size, !row, start, start + run.len())));
                }
                start += run.len();
            }
            largest
        };
        let (mut rest, mut start) = (&mut self.tokens[..], 0);
        let documents = self.ends.iter().map(|&end| {
            let document = rest.split_off_mut(..end + 1 - start).expect("in order");
            start = end + 1;
            document.split_last_mut().expect("has an end marker").1
        });
        let documents = documents.collect::<Vec<_>>().into_par_iter().enumerate();
        let found: Vec<_> = documents.map_init(Vec::new, discount).flatten().collect();
        let example = found.iter().max();
        Ok(Discounted {
            n_documents: found.len(),
            example: example.map(|&(_, row, start, end)| (!row, start..end)),
        })
    }
}
