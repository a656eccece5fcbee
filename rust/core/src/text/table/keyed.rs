//! Scores of features that are named by keys: character n-grams, and pairs of words.

use foldhash::{HashMap, HashMapExt};

use super::rows::{Rows, Term};
use crate::text::tfidf::{Frequencies, ONCE};
use crate::{Result, ensure};

/// The features of one source, as a model holds them.
pub struct Features<'a> {
    pub keys: &'a [u64],
    pub idf: &'a [f64],
    /// The places of those that have scores, and a row of scores for each.
    pub scored: &'a [usize],
    pub scores: &'a [f32],
}

pub struct Keyed {
    /// Each key's row, which is 0 if it has no scores, and its idf.
    entries: HashMap<u64, Term>,
    pub rows: Rows,
    frequencies: Frequencies,
}

impl Keyed {
    pub fn new(features: &Features<'_>, width: usize) -> Result<Self> {
        let Features {
            keys,
            idf,
            scored,
            scores,
        } = *features;
        let fits = keys.len() == idf.len() && scored.len() * width == scores.len();
        ensure!(
            fits && scored.iter().all(|&place| place < keys.len()),
            "the scores do not match their features"
        );
        let mut rows = Rows::zeros(1 + scored.len(), width)?;
        for (row, scores) in rows.iter_mut().skip(1).zip(scores.chunks(width)) {
            row[..width].copy_from_slice(scores);
        }
        let mut terms: Vec<Term> = idf.iter().map(|&idf| (0, idf as f32)).collect();
        (scored.iter().zip(1..)).for_each(|(&place, row)| terms[place].0 = row);
        let mut entries = HashMap::with_capacity(keys.len());
        entries.extend(keys.iter().copied().zip(terms));
        Ok(Self {
            entries,
            rows,
            frequencies: Frequencies::new(true),
        })
    }

    /// Appends to `terms` the sublinear tf-idf of `keys`, at the given `length`.
    #[inline(always)]
    pub fn weigh(&self, keys: &mut [u64], length: f32, terms: &mut Vec<Term>) {
        let start = terms.len();
        keys.sort_unstable();
        let mut squares = 0.0;
        for copies in keys.chunk_by(|a, b| a == b) {
            if let Some(&(row, idf)) = self.entries.get(&copies[0]) {
                let value = self.frequencies.of(copies.len() as u64 * ONCE) as f32 * idf;
                squares += value * value;
                self.rows.prefetch(row as usize);
                terms.push((row, value));
            }
        }
        let factor = length * super::inverse_length(squares);
        terms[start..].iter_mut().for_each(|term| term.1 *= factor);
    }
}
