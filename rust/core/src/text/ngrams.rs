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
pub(super) fn for_each_ngram(
    word: &[u8],
    sizes: &RangeInclusive<usize>,
    mut visit: impl FnMut(u64),
) {
    let (mut marked, mut len) = ([BOUNDARY; MAX_CHARACTERS + 2], 2);
    for (place, c) in marked[1..=MAX_CHARACTERS]
        .iter_mut()
        .zip(String::from_utf8_lossy(word).chars())
    {
        (*place, len) = (c.into(), len + 1);
    }
    for start in 0..len {
        let mut key = 1;
        for (size, &character) in (1..).zip(&marked[start..len.min(start + sizes.end())]) {
            key = combine(key, character);
            if size >= *sizes.start() {
                visit(key);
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
