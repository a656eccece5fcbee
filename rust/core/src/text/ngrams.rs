//! The character n-grams of words, with a mark at each end (Bojanowski et al., 2017).
//!
//! A document's n-grams are those of its words, so each distinct word is spelled only once.

use std::ops::RangeInclusive;

use super::Words;
use super::keys::{Census, Counted, Places, combine};
use super::tfidf::{self, ONCE, Weights};
use crate::rows::Sparse;
use crate::{Control, Result, ensure};

/// The rest of a longer word is not spelled.
const MAX_CHARACTERS: usize = 30;
/// Stands before and after a word. It is no character's number.
const BOUNDARY: u64 = 0x11_0000;

/// Calls `visit` with the key of each n-gram.
#[inline(always)]
pub(super) fn for_each_ngram(
    word: &[u8],
    sizes: &RangeInclusive<usize>,
    mut visit: impl FnMut(u64),
) {
    // The word is UTF-8, and decoding it here spares a second check of that.
    let (mut marked, mut len) = ([BOUNDARY; MAX_CHARACTERS + 2], 2);
    for &byte in word {
        if byte & 0xc0 == 0x80 {
            marked[len - 2] = marked[len - 2] << 6 | u64::from(byte & 0x3f);
        } else if len < marked.len() {
            marked[len - 1] = u64::from(byte & 0x7f >> byte.leading_ones());
            len += 1;
        } else {
            break;
        }
    }
    // Each pass lengthens every n-gram by a character, so no product waits for another.
    let mut keys = [1; MAX_CHARACTERS + 2];
    for size in 1..=len.min(*sizes.end()) {
        for (key, &character) in keys.iter_mut().zip(&marked[size - 1..len]) {
            *key = combine(*key, character);
            if size >= *sizes.start() {
                visit(*key);
            }
        }
    }
}

pub(super) fn check(sizes: &RangeInclusive<usize>) -> Result<()> {
    let fits = 0 < *sizes.start() && *sizes.end() <= MAX_CHARACTERS;
    ensure!(fits, "n-grams have 1 to {MAX_CHARACTERS} characters");
    Ok(())
}

/// The `most` commonest n-grams of `words`, each of which is in so many `documents`.
pub fn count(
    words: &Words,
    documents: &[u32],
    sizes: RangeInclusive<usize>,
    most: usize,
) -> Result<Counted> {
    check(&sizes)?;
    let mut census = Census::default();
    for (index, (word, &weight)) in words.iter().zip(documents).enumerate() {
        for_each_ngram(word, &sizes, |key| census.add(key, index, weight));
    }
    Ok(census.commonest(0, most))
}

/// One row for each word, with a column for each of the n-grams `keys`.
pub fn spell(
    words: &Words,
    sizes: RangeInclusive<usize>,
    keys: &[u64],
    weights: &Weights<'_>,
    control: &Control,
) -> Result<Sparse<f32>> {
    check(&sizes)?;
    let places = Places::new(keys);
    let most = |row| (words.get(row).len().min(MAX_CHARACTERS) + 2) * sizes.clone().count();
    let terms = |row| {
        // Looking all the keys up before counting any lets the cache misses overlap.
        let mut columns = Vec::with_capacity(most(row));
        for_each_ngram(words.get(row), &sizes, |key| {
            columns.extend(places.find(key))
        });
        columns.into_iter().map(|column| (column, ONCE))
    };
    tfidf::weigh(words.len(), most, terms, weights, control)
}
